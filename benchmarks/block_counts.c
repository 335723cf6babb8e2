/* A plugin for qemu-aarch64 that counts how often each block of instructions runs between two calls of getppid.
 * It then writes "BLOCK address instructions runs" for each. Debian has no header for this interface,
 * which is that of QEMU 7 and 8.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { GETPPID = 173, NO_REGISTERS = 0 };

struct translation;
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*callback)(uint64_t, struct translation *));
void qemu_plugin_register_vcpu_tb_exec_cb(struct translation *, void (*callback)(unsigned, void *), int, void *);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t id, void (*callback)(uint64_t, unsigned, int64_t));
size_t qemu_plugin_tb_n_insns(const struct translation *);
uint64_t qemu_plugin_tb_vaddr(const struct translation *);

struct block {
    uint64_t address, instructions, runs;
    struct block *next;
};

int qemu_plugin_version = 1;
static struct block *blocks;
static int is_counting;

static void count_run(unsigned cpu, void *block) { ((struct block *)block)->runs++; }

static void list_block(uint64_t id, struct translation *translation) {
    struct block *block = malloc(sizeof *block);
    *block = (struct block){qemu_plugin_tb_vaddr(translation), qemu_plugin_tb_n_insns(translation), 0, blocks};
    blocks = block;
    qemu_plugin_register_vcpu_tb_exec_cb(translation, count_run, NO_REGISTERS, block);
}

static void start_or_report(uint64_t id, unsigned cpu, int64_t call) {
    if (call != GETPPID) return;
    for (struct block *block = blocks; block; block = block->next) {
        if (is_counting && block->runs)
            printf("BLOCK %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", block->address, block->instructions, block->runs);
        block->runs = 0;
    }
    fflush(stdout);
    is_counting = !is_counting;
}

int qemu_plugin_install(uint64_t id, const void *information, int count, char **arguments) {
    qemu_plugin_register_vcpu_tb_trans_cb(id, list_block);
    qemu_plugin_register_vcpu_syscall_cb(id, start_or_report);
    return 0;
}
