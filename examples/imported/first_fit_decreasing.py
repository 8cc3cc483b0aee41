"""Pack items into as few bins as possible."""


# EVOLVE-BLOCK-START
def choose_bin(size, room):
    """The index of the bin for this item, or None for a new bin. `room` is what each bin has left."""
    return next((index for index, left in enumerate(room) if left >= size), None)


def in_order(sizes):
    return sorted(sizes, reverse=True)


# EVOLVE-BLOCK-END


def pack(sizes, capacity):
    bins, room = [], []
    for size in in_order(sizes):
        index = choose_bin(size, room)
        if index is None:
            index = len(bins)
            bins.append([])
            room.append(capacity)
        bins[index].append(size)
        room[index] -= size
    return bins
