// What a user's kernel sees beside listing.cl.

typedef struct {
    uint id;
    uint offset; // of its first byte in pattern_bytes
    uint length;
    uint nocase; // if not 0, its bytes are in lower case
} Pattern;

// The patterns are sorted by their bytes in lower case. Those whose first byte, in lower case, is b
// run from by_first_byte[b] up to by_first_byte[b + 1].
#define PATTERN_ARGUMENTS                                                                      \
    global const Pattern *restrict patterns, global const uchar *restrict pattern_bytes,      \
        global const uint *restrict by_first_byte, global uint *table

#define PATTERN_COUNT by_first_byte[256]

uchar lower_case(uchar byte)
{
    return byte >= 'A' && byte <= 'Z' ? byte + 32 : byte;
}

