// The files of web/, as embed.py has joined them. Each is UTF-8, and ends in a NUL.
#pragma once

extern const unsigned char page_before_title[];
extern const unsigned char page_before_profile[];
extern const unsigned char page_end[];
extern const unsigned char picture_script[];
