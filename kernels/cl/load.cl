// Draws power, and computes nothing of use.
FOR_WORKGROUP __kernel void load(__global uint *words) {
    const size_t item = get_global_id(0);
    uint word = words[item] + (uint)item;
    for (uint turn = 0; turn < 64u; turn++) {
        word = word * 2654435761u + (word >> 7);
    }
    words[item] = word;
}
