# shellcheck shell=sh
# In a sandbox of cgfence, a login shell must not lose the `git` that can change protected files.
if [ -n "${CGFENCE_GIT_PATH-}" ]; then
	case $PATH in
	"$CGFENCE_GIT_PATH":*) ;;
	*) PATH=$CGFENCE_GIT_PATH:$PATH ;;
	esac
fi
