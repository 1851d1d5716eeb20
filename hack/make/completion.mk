# kubectl completes the plugin's arguments by running it under this name: see docs/getting-started/install.md.

bin/kubectl-stow: | bin/kubectl_complete-stow

bin/kubectl_complete-stow:
	@mkdir -p $(@D) && ln -sf kubectl-stow $@
