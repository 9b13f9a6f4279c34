// A kernel for wattmatch: a bitmap of the patterns' first two bytes, then full comparisons.

uint pair(uchar first, uchar second)
{
    return lower_case(first) << 8 | lower_case(second);
}

// Runs once, with a work-item for each pattern, on a table of TABLE_WORDS zeros.
FOR_WORKGROUP
kernel void build(PATTERN_ARGUMENTS)
{
    if (get_global_id(0) >= PATTERN_COUNT)
        return;
    Pattern pattern = patterns[get_global_id(0)];
    global const uchar *bytes = pattern_bytes + pattern.offset;
    for (uint second = 0; second < 256; second++) {
        uint bit = pair(bytes[0], second);
        if (pattern.length == 1 || second == bytes[1])
            atomic_or(table + bit / 32, 1u << bit % 32);
    }
}

FOR_WORKGROUP
kernel void match(LISTING_ARGUMENTS, PATTERN_ARGUMENTS)
{
    Listing listing = {.held_count = 0};
    ulong from = first + (ulong)get_global_id(0) * granularity;
    for (ulong start = from; start < min(from + granularity, (ulong)last); start++) {
        uint bit = pair(input[start], input[start + 1]);
        if (FILTER && !(table[bit / 32] >> bit % 32 & 1))
            continue;
        uint room = LIMIT(start) - start, byte = lower_case(input[start]);
        for (uint i = by_first_byte[byte]; i < by_first_byte[byte + 1]; i++) {
            Pattern pattern = patterns[i];
            uint same = 0;
            for (; same < min(pattern.length, room); same++) {
                uchar seen = input[start + same];
                if (pattern_bytes[pattern.offset + same] != (pattern.nocase ? lower_case(seen) : seen))
                    break;
            }
            if (same == pattern.length)
                REPORT(listing, pattern.id, (uint)start + same);
        }
    }
    FLUSH(listing);
}
