// The heterogeneous variant: filters only, and leaves exact matching to the host.
//
// Each position gets two bits, SHORT and LONG, four positions to a byte. A work-item fills whole
// bytes, with zeros in the spare bits, so that no two write to the same one. With BYTE_FLAGS
// each position gets a byte, as in the thesis.
//
// It takes the `starts` positions from input[first], and the flags count from there.
FOR_WORKGROUP
kernel void dfc_flag(global const uchar *restrict input, uint first, uint starts,
                     uint granularity, global uchar *restrict flags, FILTER_ARGUMENTS)
{
    OPEN_FILTERS;
    uint item = get_global_id(0);
    if (item > (starts - 1) / granularity)
        return;
    input += first;
    uint start = item * granularity;
    uint stop = min(start + granularity, starts);

#if BYTE_FLAGS
    for (uint tile = start; tile < stop; tile += TILE) {
        uint positions = min(TILE, stop - tile);
        BEGIN_TILE(input + tile, positions);
        for (uint i = 0; i < positions; i++)
            flags[tile + i] = (uchar)FLAGS(input + tile, i);
    }
#else
    uint item_bytes = (granularity + 3) / 4;
    uint written = item * item_bytes;

    for (uint tile = start; tile < stop; tile += TILE) {
        uint positions = min(TILE, stop - tile);
        BEGIN_TILE(input + tile, positions);
        uint packed = 0;
        for (uint i = 0; i < positions; i++) {
            packed |= FLAGS(input + tile, i) << (i % 4 * 2);
            if (i % 4 == 3 || i + 1 == positions) {
                flags[written++] = (uchar)packed;
                packed = 0;
            }
        }
    }
    while (written < (item + 1) * item_bytes)
        flags[written++] = 0;
#endif
}
