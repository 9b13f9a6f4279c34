// The reversed variant: verifies the candidates that passed the host's filters, one for each
// work-item. Here `first` and `last` count candidates. Each is its position times four, plus its
// flags.

FOR_WORKGROUP
kernel void dfc_verify(LISTING_ARGUMENTS, TABLE_ARGUMENTS, global const uint *restrict candidates)
{
    if (get_global_id(0) >= last - first)
        return;
    uint candidate = candidates[first + get_global_id(0)];
    uint position = candidate / 4;
    Listing listing;
    listing.held_count = 0;
    VERIFY(listing, position, LIMIT(position), candidate % 4);
    FLUSH(listing);
}
