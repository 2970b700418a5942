/* For programs that start once and then mostly sleep. */
#pragma once

/*
 * Lets go of what only the start needed: freed heap, and the pages of code, symbols and constants
 * that loading touched. Those that are needed again come back from their files.
 */
void footprint_shrink(void);
