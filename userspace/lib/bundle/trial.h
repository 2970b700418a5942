/* Whether a machine takes part in a trial. */
#pragma once

/* From 0 to 99. A trial of N percent holds on the machines whose lot is below N. */
unsigned int trial_lot(const char *machine);
