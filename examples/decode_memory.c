/* Lists the addresses in an Intel PT trace, as a debugger would: both trace and code are in memory. */

#include <inttypes.h>
#include <stdio.h>
#include <tracedec/tracedec.h>

/* clang-format off */
static const uint8_t code[] = {
    0xb9, 3, 0, 0, 0, /* 1000: mov ecx, 3 */
    0xff, 0xc9,       /* 1005: dec ecx */
    0x75, 0xfc,       /* 1007: jnz 1005 */
    0x0f, 0x05,       /* 1009: syscall */
};

static const uint8_t trace[] = {
    2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, /* PSB */
    2, 0x23,                   /* PSBEND */
    0x99, 1,                   /* MODE.Exec: 64 bits */
    0x71, 0, 0x10, 0, 0, 0, 0, /* TIP.PGE: tracing starts at 1000 */
    0x1c,                      /* TNT: taken, taken, not taken */
    1,                         /* TIP.PGD: tracing stops */
};
/* clang-format on */

static int list(const tracedec_batch* batch, void* output) {
  size_t count = 0;
  const uint32_t* ids = tracedec_batch_blocks(batch, &count);
  for (size_t i = 0; i < count; ++i) {
    const tracedec_block block = tracedec_batch_block(batch, ids[i]);
    uint64_t address = block.address;
    for (uint32_t n = 0; n < block.instructions; address += block.lengths[n++])
      fprintf(output, "%" PRIx64 "\n", address);
  }
  return 0;
}

int main(void) {
  tracedec_session* session = tracedec_new();
  const int failed =
      tracedec_set(session, "raw", "pt") || tracedec_add_code(session, "loop", code, sizeof code, 0x1000) ||
      tracedec_open_memory(session, trace, sizeof trace) || tracedec_run(session, list, stdout);
  if (failed) fprintf(stderr, "%s\n", tracedec_error(session));
  tracedec_free(session);
  return failed;
}
