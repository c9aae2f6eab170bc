/* The C API, for other languages. docs/api.md describes it. Nothing here will change its layout or its
 * meaning; later releases only add functions, settings and constants. */

#pragma once

/* NOLINTBEGIN(modernize-*,readability-identifier-naming,performance-enum-size): this is C */

#include <stddef.h>
#include <stdint.h>

#include "tracedec/export.h"

#ifdef __cplusplus
extern "C" {
#endif

/* One thread at a time may use a session. Functions that return an int give 0, or -1 and an error. */
typedef struct tracedec_session tracedec_session;

/* A stretch of one thread's flow. Valid only during the call that delivers it. */
typedef struct tracedec_batch tracedec_batch;

/* Instructions that ran one after the other. */
typedef struct tracedec_block {
  uint64_t address;
  uint64_t offset;        /* In the image's file. */
  const uint8_t* lengths; /* Of each instruction. Valid as long as the session. */
  uint32_t instructions;
  uint32_t size; /* In bytes. */
} tracedec_block;

/* A stretch of execution that the flow does not show. Its texts are valid as long as the batch. */
typedef struct tracedec_gap {
  const char* cause; /* Such as "aux-lost". */
  const char* detail;
  uint64_t offset; /* In the input. */
  size_t position; /* How many of the batch's blocks came before it. */
} tracedec_gap;

/* Returns 0 to go on, and anything else to end the run. */
typedef int (*tracedec_consumer)(const tracedec_batch* batch, void* context);
typedef int (*tracedec_sink)(const char* bytes, size_t size, void* context);

/* Such as "0.1.0". */
TRACEDEC_API const char* tracedec_version(void);

/* Null if memory has run out. */
TRACEDEC_API tracedec_session* tracedec_new(void);
TRACEDEC_API void tracedec_free(tracedec_session* session);

/* Why the last call failed. Valid until the next. */
TRACEDEC_API const char* tracedec_error(const tracedec_session* session);

/* Before opening: an option of the command line, without its dashes, such as "symfs" or "raw". */
TRACEDEC_API int tracedec_set(tracedec_session* session, const char* name, const char* value);

/* Before opening: code at an address, as for --image. The bytes must outlive the session. */
TRACEDEC_API int tracedec_add_code(tracedec_session* session, const char* name, const void* bytes,
                                   size_t size, uint64_t address);

TRACEDEC_API int tracedec_open(tracedec_session* session, const char* path);

/* The bytes must outlive the session. */
TRACEDEC_API int tracedec_open_memory(tracedec_session* session, const void* bytes, size_t size);

/* Decodes from the start. With a null consumer it only counts. Gaps are no error. */
TRACEDEC_API int tracedec_run(tracedec_session* session, tracedec_consumer consume, void* context);

/* Decodes into a format of tracedec export, such as "folded". The sink may be called on another thread. */
TRACEDEC_API int tracedec_write(tracedec_session* session, const char* format, tracedec_sink write,
                                void* context);

/* The ledger of the last run, as the JSON of --summary; null before the first. Valid until the next. */
TRACEDEC_API const char* tracedec_summary(const tracedec_session* session);

/* The ids of the blocks, in the order in which they ran. They are small and dense, and differ from run to
 * run. */
TRACEDEC_API const uint32_t* tracedec_batch_blocks(const tracedec_batch* batch, size_t* count);
TRACEDEC_API tracedec_block tracedec_batch_block(const tracedec_batch* batch, uint32_t id);

/* The real function in which a block begins, and the path of its image. Valid as long as the session. */
TRACEDEC_API const char* tracedec_batch_function(const tracedec_batch* batch, uint32_t id);
TRACEDEC_API const char* tracedec_batch_image(const tracedec_batch* batch, uint32_t id);

TRACEDEC_API const tracedec_gap* tracedec_batch_gaps(const tracedec_batch* batch, size_t* count);

/* Each is -1 if the recording does not give it. The time is in nanoseconds, at the batch's start. */
TRACEDEC_API int32_t tracedec_batch_pid(const tracedec_batch* batch);
TRACEDEC_API int32_t tracedec_batch_tid(const tracedec_batch* batch);
TRACEDEC_API int32_t tracedec_batch_cpu(const tracedec_batch* batch);
TRACEDEC_API int64_t tracedec_batch_time(const tracedec_batch* batch);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*,readability-identifier-naming,performance-enum-size) */
