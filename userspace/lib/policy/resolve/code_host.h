/* `code_host`: what `run` finds out about the repository's server, and the rules depend on. */
#pragma once

/* The entries of a spec's `code_host`, beside URL=DEFAULT_BRANCH for each remote. */
#define CODE_HOST_TOKEN "token" /* the variable that holds it */
#define CODE_HOST_API "api"     /* set if it is known to be a GitHub */
#define GITHUB "github.com"
