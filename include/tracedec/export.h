#pragma once

/// Marks what the shared library exports, and what a plug-in must.
#define TRACEDEC_API __attribute__((visibility("default")))
