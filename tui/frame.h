// What is drawn around every screen: the status, the tabs, a line of detail and the function bar.
#pragma once

#include "tui/screen.h"

void frame_draw(struct tui *tui);
/** Returns whether the click was on the frame. */
bool frame_click(struct tui *tui, int y, int x);
