#include "formats/perf/reader.h"
