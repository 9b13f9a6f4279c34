// The GPU variant: filters, then verifies.

FOR_WORKGROUP
kernel void dfc_match(LISTING_ARGUMENTS, TABLE_ARGUMENTS, FILTER_ARGUMENTS)
{
    OPEN_FILTERS;
    uint item = get_global_id(0);
    if (item > (last - first - 1) / granularity)
        return;
    uint start = first + item * granularity;
    uint stop = min(start + granularity, last);
    OPEN_LISTING(listing, item, start);
    uint limit = 0;

    for (uint tile = start; tile < stop; tile += TILE) {
        uint positions = min(TILE, stop - tile);
        BEGIN_TILE(input + tile, positions);
        for (uint i = 0; i < positions; i++) {
            uint flags = FLAGS(input + tile, i);
            if (flags == 0)
                continue;
            uint position = tile + i;
            if (position >= limit)
                limit = LIMIT(position);
            VERIFY(listing, position, limit, flags);
        }
    }
    FLUSH(listing);
}
