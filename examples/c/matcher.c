// A matcher for wattmatch: a hash table of the patterns' first bytes.
// Build it with: cc -O2 -o matcher matcher.c

#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct Pattern {
    unsigned char *bytes;
    uint32_t id, length, nocase;
    struct Pattern *next;
} Pattern;

static unsigned bits = 12;
static Pattern **buckets, *singles[256];
static uint32_t found[1024][2], found_count;

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    if (!memory) {
        puts("unsupported out of memory");
        exit(0);
    }
    return memory;
}

static void *receive(size_t count, size_t size)
{
    void *memory = allocate(count, size);
    if (fread(memory, size, count, stdin) != count)
        exit(1);
    return memory;
}

static void flush_matches(void)
{
    printf("matches %u\n", found_count);
    fwrite(found, sizeof *found, found_count, stdout);
    found_count = 0;
}

static Pattern **bucket(const unsigned char *pair)
{
    uint32_t key = (pair[0] | 0x20) << 8 | pair[1] | 0x20;
    return &buckets[key * 0x9E3779B1u >> (32 - bits)];
}

static void add_pattern(uint32_t id)
{
    char line[64];
    Pattern *pattern = allocate(1, sizeof *pattern);
    if (!fgets(line, sizeof line, stdin) ||
        sscanf(line, "%u %u", &pattern->length, &pattern->nocase) != 2)
        exit(1);
    pattern->id = id;
    pattern->bytes = receive(pattern->length, 1);
    Pattern **head = pattern->length > 1 ? bucket(pattern->bytes) : &singles[*pattern->bytes | 0x20];
    pattern->next = *head;
    *head = pattern;
}

static void try_chain(const Pattern *pattern, const unsigned char *text, uint32_t at, uint32_t end)
{
    for (; pattern; pattern = pattern->next) {
        uint32_t same = 0;
        while (same < pattern->length && at + same < end &&
               pattern->bytes[same] == (pattern->nocase ? tolower(text[at + same]) : text[at + same]))
            same++;
        if (same < pattern->length)
            continue;
        found[found_count][0] = pattern->id;
        found[found_count][1] = at + same;
        if (++found_count == 1024)
            flush_matches();
    }
}

static void search(const unsigned char *text, uint32_t start, uint32_t end)
{
    for (uint32_t at = start; at < end; at++) {
        try_chain(singles[text[at] | 0x20], text, at, end);
        if (at + 1 < end)
            try_chain(*bucket(text + at), text, at, end);
    }
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        sscanf(argv[i], "bits=%u", &bits);
    if (bits < 1 || bits > 24) {
        puts("unsupported bits must be from 1 to 24");
        return 0;
    }
    buckets = allocate((size_t)1 << bits, sizeof *buckets);

    char line[64];
    unsigned char *text = NULL;
    uint32_t *ends = NULL, count, blocks = 0;
    while (puts("ok"), fflush(stdout), fgets(line, sizeof line, stdin)) {
        if (sscanf(line, "patterns %u", &count) == 1) {
            for (uint32_t id = 0; id < count; id++)
                add_pattern(id);
        } else if (sscanf(line, "load %u %u", &count, &blocks) == 2) {
            free(text);
            free(ends);
            text = receive(count, 1);
            ends = receive(blocks, sizeof *ends);
        } else if (strcmp(line, "match\n") == 0) {
            for (uint32_t block = 0; block < blocks; block++)
                search(text, block ? ends[block - 1] : 0, ends[block]);
            flush_matches();
        }
    }
    return 0;
}
