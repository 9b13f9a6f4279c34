// Singles are the matches of one-byte patterns. They are most of the matches of a dense set, and
// need no verifying, so they pass the queue by and are listed in half a word each.

// Counts the singles that start in [first, last) among the 32 bytes from `at`, a multiple of 32.
// With `listing`, it writes them to `to` as well.
uint item_singles(global const uint *input, uint at, uint first, uint last,
                  local const ushort *table, bool listing, global ushort *to)
{
    uint count = 0, place = get_local_id(0) % RUN_ITEMS * 32;
    for (uint word = 0; word < 32 && at + word < last; word += 4) {
        uint text = input[(at + word) / 4];
#pragma unroll
        for (uint i = 0; i < 4; i++) {
            uint numbers = at + word + i >= first && at + word + i < last ? table[text >> 8 * i & 0xFF] : 0;
            uint single = ((place + word + i) << SINGLE_BITS) - 1;
            if (listing && numbers != 0)
                to[count] = single + (numbers & 0xFF);
            if (listing && numbers > 0xFF)
                to[count + 1] = single + (numbers >> 8);
            count += (numbers != 0) + (numbers > 0xFF);
        }
    }
    return count;
}
