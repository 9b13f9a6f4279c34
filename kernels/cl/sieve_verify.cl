// The verification of sieve-gpu. `Node` in the host's sieve_gpu/chains.rs describes the nodes.

// The eight bytes from `at`, which may be up to four before the input. Those before it are junk.
uint2 eight_bytes(global const uint *input, int at)
{
    int word = at >> 2;
    uint a = input[max(word, 0)], b = input[word + 1], c = input[word + 2];
    return (uint2)(bytes_from(a, b, at & 3), bytes_from(b, c, at & 3));
}

// A piece is eight bytes and then their mask.
bool piece_matches(uint4 piece, uint2 text)
{
    return ((text.x ^ piece.x) & piece.z | (text.y ^ piece.y) & piece.w) == 0;
}

// Compares outwards from the anchor. If the anchor's window is not repeated in the pattern, a
// comparison fails by the next place that has this window, so no byte is compared many times.
bool pattern_matches(global const uint *input, uint start, global const uint4 *pieces, uint length,
                     uint anchor)
{
    uint count = (length + 7) / 8, middle = anchor / 8;
    for (uint step = 0; step < count; step++) {
        uint i = middle + step < count ? middle + step : count - 1 - step;
        if (!piece_matches(pieces[i], eight_bytes(input, start + 8 * i)))
            return false;
    }
    return true;
}

// `packets` starts with a directory: for every PACKET_STEP bytes of input, the index in `packets`
// of the first packet's end that lies past them.
uint packet_end(global const uint *packets, uint offset)
{
    uint low = packets[offset / PACKET_STEP], high = packets[offset / PACKET_STEP + 1];
    while (low < high) {
        uint middle = (low + high) / 2;
        if (packets[middle] > offset)
            high = middle;
        else
            low = middle + 1;
    }
    return packets[low];
}

