/* What `run` tells the wrapper through the environment. */
#pragma once

/* For /etc/profile.d/cgfence.sh, since a login shell sets PATH afresh. */
#define FOLDER_VARIABLE "CGFENCE_GIT_PATH"

/*
 * Husky rewrites its hooks at each `npm install`, which fails since they are protected. Its one
 * switch stops both that and the hooks. So `run` sets it, with a mark, and git runs without it.
 */
#define HUSKY_VARIABLE "HUSKY"
#define HUSKY_MARK "CGFENCE_SET_HUSKY"
