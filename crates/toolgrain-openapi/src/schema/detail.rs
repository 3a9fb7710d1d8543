//! The steps by which a listed schema gives up detail.

/// Clients and model APIs refuse a schema that nests much deeper.
const MAX_NESTING: usize = 20;

#[derive(Clone, Copy)]
pub(super) struct Detail {
    /// How many levels of objects have all their fields. The whole value is the first.
    pub(super) whole_levels: usize,
    /// How many more have their required fields. Deeper objects are plain.
    pub(super) outline_levels: usize,
    /// How deep objects, arrays and unions nest, all counted.
    pub(super) nesting: usize,
    /// The most that a description takes: an argument's, and one further in.
    pub(super) text_bytes: [usize; 2],
    /// The most that a list of choices takes.
    pub(super) choice_bytes: usize,
    /// Whether a large schema that comes again points to where it came first.
    pub(super) shares: bool,
}

const fn less(whole_levels: usize, outline_levels: usize, text_bytes: [usize; 2]) -> Detail {
    // A level is often an object in a union in an array in a union.
    let nesting = 4 * (whole_levels + outline_levels);
    let nesting = if nesting < MAX_NESTING { nesting } else { MAX_NESTING };
    Detail { whole_levels, outline_levels, nesting, text_bytes, choice_bytes: 4000, shares: true }
}

/// From the most to the least.
pub(super) const DETAILS: [Detail; 16] = [
    Detail { shares: false, choice_bytes: 8000, ..less(MAX_NESTING, 3, [usize::MAX; 2]) },
    less(MAX_NESTING, 3, [1000, 300]),
    less(MAX_NESTING, 3, [400, 100]),
    less(6, 3, [400, 100]),
    less(4, 3, [400, 100]),
    less(4, 3, [400, 0]),
    less(3, 3, [400, 0]),
    less(3, 2, [300, 0]),
    less(2, 3, [300, 0]),
    less(2, 2, [300, 0]),
    less(2, 1, [200, 0]),
    less(1, 2, [200, 0]),
    less(1, 1, [200, 0]),
    Detail { choice_bytes: 600, ..less(1, 0, [200, 0]) },
    Detail { nesting: 2, choice_bytes: 200, ..less(1, 0, [60, 0]) },
    Detail { nesting: 1, choice_bytes: 0, ..less(1, 0, [0, 0]) },
];
