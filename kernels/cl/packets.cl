// Finds the end of the packet that a position lies in.

// The ends count from `origin` bytes before the input. With no packets, the input is one.
uint packet_end(global const uint *ends, uint packets, uint origin, uint length, uint position)
{
    if (packets == 0)
        return length;
    uint low = 0, high = packets - 1;
    while (low < high) {
        uint middle = (low + high) / 2;
        if (ends[middle] - origin > position)
            high = middle;
        else
            low = middle + 1;
    }
    return min(ends[low] - origin, length);
}

// The offset that a match from `position` may not pass.
#define LIMIT(position) packet_end(packet_ends, packet_count, packet_origin, length, position)

