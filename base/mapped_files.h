// A file that is cut short while it is mapped raises SIGBUS in whoever reads past its new end.
#pragma once

/** From now on, such bytes read as zeros, which every parser takes as damage. */
void survive_files_cut_short(void);
