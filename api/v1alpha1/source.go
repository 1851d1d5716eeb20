package v1alpha1

// Source says what to download.
//
// +kubebuilder:validation:XValidation:rule="!has(self.url) || !has(self.s3) || self.url.matches('^[[:space:]]*(?i:s3)://')",message="s3 is only for a url that starts with s3://"
// +kubebuilder:validation:XValidation:rule="!has(self.url) || !has(self.checksum) || self.checksum.matches('(?i)^[[:space:]]*(sha(2?-)?256( *[(].*[)])?[[:blank:]:=]+)?[0-9a-f]{64}([[:blank:]].*)?[[:space:]]*$') || !self.url.matches('^[[:space:]]*((?i:s3|gs)://([^/]*|.*/)|(?i:az)://([^/]*/[^/]*|.*/)|(?i:hf)://(.*/|((models|datasets|spaces)/)?[^/]*/[^/@:]*([@:](refs/[^/]+/)?[^/]+)?))[[:space:]]*$')",message="the checksum of many files is their content digest, which is a sha256"
// +kubebuilder:validation:XValidation:rule="!has(self.url) || !has(self.unpack) || self.unpack == 'None' || !self.url.matches('^[[:space:]]*((?i:s3|gs)://([^/]*|.*/)|(?i:az)://([^/]*/[^/]*|.*/)|(?i:hf)://(.*/|((models|datasets|spaces)/)?[^/]*/[^/@:]*([@:](refs/[^/]+/)?[^/]+)?))[[:space:]]*$')",message="only one object can be unpacked, and the url is a prefix"
// +kubebuilder:validation:XValidation:rule="!has(self.url) || ((!has(self.include) || size(self.include) == 0) && (!has(self.exclude) || size(self.exclude) == 0)) || self.url.matches('^[[:space:]]*(?i:oci)://|^[[:space:]]*((?i:s3|gs)://([^/]*|.*/)|(?i:az)://([^/]*/[^/]*|.*/)|(?i:hf)://(.*/|((models|datasets|spaces)/)?[^/]*/[^/@:]*([@:](refs/[^/]+/)?[^/]+)?))[[:space:]]*$')",message="include and exclude choose among many files, and the url names one: end a prefix with a slash"
type Source struct {
	// URL is http, https, s3, gs, az, hf or oci. In a bucket or on the Hugging Face Hub, a trailing
	// slash means every file under that prefix. A password or a signed link belongs in the Secret.
	// It is required, except in a Dataset that names another.
	// +optional
	// +kubebuilder:validation:MaxLength=8192
	// +kubebuilder:validation:XValidation:rule="self.matches('^[[:space:]]*((?i:https?)://[^/?#[:space:]]+([/?#][^[:cntrl:]]*)?|(?i:s3|gs)://[A-Za-z0-9][-._A-Za-z0-9]*(/[^[:cntrl:]]*)?|(?i:az)://[-._A-Za-z0-9]+/[^/[:cntrl:]][^[:cntrl:]]*|(?i:hf)://[-._A-Za-z0-9]+/[-._A-Za-z0-9]+([@:/][^[:cntrl:]]*)?|(?i:oci)://([^/?#@[:space:]]+/[-._/:@A-Za-z0-9]+|[-_a-z0-9]+(:[-._A-Za-z0-9]+)?(@sha[0-9]+:[0-9A-Fa-f]+)?))[[:space:]]*$')",message="must be like https://host/file, s3://bucket/key, gs://bucket/key, az://account/container/blob, hf://org/model or oci://registry/repository:tag"
	// +kubebuilder:validation:XValidation:rule="!self.matches('(?i)^[[:space:]]*https?://((www[.])?huggingface|hf)[.]co(/|$)') || self.matches('[.]co/api/|/(resolve|raw)/')",message="is a web page of Hugging Face: use hf://ORG/MODEL for the model, or hf://ORG/MODEL/FILE for one file"
	// +kubebuilder:validation:XValidation:rule="!self.matches('(?i)^[[:space:]]*https?://([^/?#]*@|[^/?#[]*:[0-9]*[^0-9/?#][^@]*@|[^?#]*[?]([^#]*&)?((x-amz-|x-goog-)?signature|(access_|private_)?token|password|sig=[^#]*&sv|sv=[^#]*&sig)=)') || oldSelf.hasValue()",optionalOldSelf=true,reason=FieldValueForbidden,message="has a user, password, token or signature, which the role view can read; give the URL without it, and put the whole link in the Secret of secretRef, under the key url"
	// +kubebuilder:validation:XValidation:rule="!self.matches('(?i)^[[:space:]]*https?://([^/?#]*@|[^/?#[]*:[0-9]*[^0-9/?#][^@]*@|[^?#]*[?]([^#]*&)?((x-amz-|x-goog-)?signature|(access_|private_)?token|password|sig=[^#]*&sv|sv=[^#]*&sig)=)') || oldSelf.matches('(?i)^[[:space:]]*https?://([^/?#]*@|[^/?#[]*:[0-9]*[^0-9/?#][^@]*@|[^?#]*[?]([^#]*&)?((x-amz-|x-goog-)?signature|(access_|private_)?token|password|sig=[^#]*&sv|sv=[^#]*&sig)=)')",reason=FieldValueForbidden,message="has a user, password, token or signature, which the role view can read; give the URL without it, and put the whole link in the Secret of secretRef, under the key url"
	URL string `json:"url,omitempty"`

	// Include takes only the files whose path matches one of these patterns, such as
	// *.json. As with hf download, * also matches a slash.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=256
	Include []string `json:"include,omitempty"`

	// Exclude leaves out the files whose path matches one of these patterns.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=256
	Exclude []string `json:"exclude,omitempty"`

	// Checksum is of the bytes as stored at the source, such as sha256:HEX. It
	// may also be sha512, sha1 or md5, the hex digits alone, or a line from sha256sum.
	// For many files it is the content digest that status shows. It is refused if it is there and empty.
	// +optional
	// +nullable
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:XValidation:rule="self.matches('(?i)^[[:space:]]*((sha(2?-)?256( *[(].*[)])?[[:blank:]:=]+)?[0-9a-f]{64}|(sha(2?-)?512( *[(].*[)])?[[:blank:]:=]+)?[0-9a-f]{128}|(sha-?1( *[(].*[)])?[[:blank:]:=]+)?[0-9a-f]{40}|(md5( *[(].*[)])?[[:blank:]:=]+)?[0-9a-f]{32})([[:blank:]].*)?[[:space:]]*$')",message="must be sha256:, sha512:, sha1: or md5: and then 64, 128, 40 or 32 hex digits"
	Checksum string `json:"checksum,omitempty"`

	// SecretRef names a Secret in the same namespace, with credentials, ca.crt,
	// or under the key url a signed link to the same address as URL.
	// +optional
	SecretRef *SecretReference `json:"secretRef,omitempty"`

	// Unpack is None (the default) or Auto, which decompresses,
	// extracts tar and zip, and converts disk images to raw.
	// +optional
	Unpack Unpack `json:"unpack,omitempty"`

	// S3 addresses a store that is compatible with S3.
	// +optional
	S3 *S3Source `json:"s3,omitempty"`
}

// Unpack says what to do with an archive or an image.
//
// +kubebuilder:validation:Enum=None;Auto
type Unpack string

// The ways to unpack.
const (
	UnpackNone Unpack = "None"
	UnpackAuto Unpack = "Auto"
)

// SecretReference names a Secret in the object's namespace.
type SecretReference struct {
	// Name is the Secret's.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	Name string `json:"name"`
}

// S3Source says where a bucket is.
type S3Source struct {
	// Endpoint is the store's URL. The default is Amazon's.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.matches('^https?://[^/?#@[:space:]]+(/[^?#[:space:]]*)?$')",message="must be like https://s3.example, with no user or query"
	Endpoint string `json:"endpoint,omitempty"`

	// Region is the bucket's. The default is that of the mover's environment, or else us-east-1.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][-_A-Za-z0-9]*$`
	Region string `json:"region,omitempty"`

	// PathStyle puts the bucket in the path, not in the host name.
	// +optional
	PathStyle bool `json:"pathStyle,omitempty"`
}
