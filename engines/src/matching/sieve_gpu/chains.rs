//! The chains of nodes that verify a position. Where many patterns share an anchor, a chain
//! branches on a byte in which they differ. Each arm ends by joining what follows the branch, so
//! the kernel needs no stack.

use bytemuck::{Pod, Zeroable};
use wattmatch_datasets::Pattern;
use wattmatch_kernels::sieve::{BRANCH, CONTEXT_BEFORE};

/// A branch costs about as much as two patterns.
const MAX_UNBRANCHED: usize = 3;
const CASE_BIT: u8 = 0x20;

/// Eight bytes to compare, in the bits of `mask`.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Piece {
    bytes: [u8; 8],
    mask: [u8; 8],
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Node {
    /// The pattern's bytes around its anchor.
    check: Piece,
    /// The next node, or 0. For a branch: where its arms start in `heads`.
    next: u32,
    /// The pattern's id, or [`BRANCH`].
    id: u32,
    /// `length << 16 | anchor`. For a branch: the signed distance from the anchor to its byte.
    place: u32,
    /// The pattern's first piece, or 0 if `check` covers it. For a branch: its [`Key`].
    detail: u32,
}

/// A pattern and the offset of its anchor.
#[derive(Clone, Copy)]
pub(super) struct Anchored<'a> {
    pub id: u32,
    pub pattern: &'a Pattern,
    pub anchor: usize,
}

impl Anchored<'_> {
    /// The byte at `offset` in the pattern, and the bits of it that matter.
    fn byte(&self, offset: isize) -> Option<(u8, u8)> {
        let byte = *self.pattern.bytes().get(usize::try_from(offset).ok()?)?;
        let either_case = self.pattern.nocase() && byte.is_ascii_alphabetic();
        Some((byte, if either_case { !CASE_BIT } else { !0 }))
    }

    /// The bytes of a text that match the one at `distance` from the anchor.
    pub fn spellings(&self, distance: isize) -> impl Iterator<Item = u8> + use<> {
        let byte = self.byte(self.anchor as isize + distance);
        let other = byte.and_then(|(byte, mask)| (mask != !0).then_some(byte ^ CASE_BIT));
        byte.map(|(byte, _)| byte).into_iter().chain(other)
    }

    fn piece(&self, offset: isize) -> Piece {
        let mut piece = Piece::default();
        for i in 0..8 {
            (piece.bytes[i], piece.mask[i]) = self.byte(offset + i as isize).unwrap_or_default();
        }
        piece
    }

    /// The text's byte at `distance` from the anchor with `fold` set, if a match settles it.
    fn key(&self, distance: isize, fold: u8) -> Option<u8> {
        let (byte, mask) = self.byte(self.anchor as isize + distance)?;
        (mask | fold == !0).then_some(byte | fold)
    }
}

/// How a branch turns a byte into the number of an arm: `(byte | fold) >> shift & mask`.
#[derive(Clone, Copy)]
struct Key {
    distance: isize,
    fold: u8,
    shift: u32,
    mask: u32,
}

impl Key {
    /// The key that leaves the fewest of `members` to check at worst, if it saves enough.
    fn best(members: &[Anchored]) -> Option<Self> {
        let before = members.iter().map(|m| m.anchor).max()? as isize;
        let after = |m: &Anchored| m.pattern.bytes().len() - m.anchor;
        let after = members.iter().map(after).max()? as isize;
        // Saving a fixed share bounds the depth of the tree, and so the time to build it.
        let mut best = (2.max(members.len() / 64) - 1, None);
        for distances in [Vec::from_iter(0..after), (-before..0).rev().collect()] {
            let mut reaching = members.to_vec();
            for distance in distances {
                reaching.retain(|member| member.key(distance, CASE_BIT).is_some());
                if reaching.len() <= best.0 + 1 {
                    break;
                }
                for fold in [CASE_BIT, 0] {
                    let saved = Self::saving(&reaching, distance, fold);
                    if saved > best.0 {
                        best = (saved, Some((distance, fold)));
                    }
                }
            }
        }
        let (distance, fold) = best.1?;
        let mut keys = Vec::from_iter(members.iter().filter_map(|m| m.key(distance, fold)));
        keys.sort_unstable();
        keys.dedup();
        let differing = keys.iter().fold(0, |bits, key| bits | (key ^ keys[0]));
        let shift = differing.trailing_zeros();
        let arms = (4 * keys.len() as u32).next_power_of_two();
        Some(Self {
            distance,
            fold,
            shift,
            mask: arms.min(256 >> shift) - 1,
        })
    }

    /// How many of `members` a branch on this byte rules out at least.
    fn saving(members: &[Anchored], distance: isize, fold: u8) -> usize {
        let mut counts = [0u32; 256];
        let mut total = 0;
        let mut most = 0;
        for key in members.iter().filter_map(|m| m.key(distance, fold)) {
            counts[usize::from(key)] += 1;
            most = most.max(counts[usize::from(key)]);
            total += 1;
        }
        (total - most) as usize
    }

    fn arm(self, member: &Anchored) -> Option<u32> {
        let key = member.key(self.distance, self.fold)?;
        Some(u32::from(key) >> self.shift & self.mask)
    }
}

pub(super) struct Chains {
    /// The first node of each chain: the roots, then the arms of the branches.
    pub heads: Vec<u32>,
    pub nodes: Vec<Node>,
    pub pieces: Vec<Piece>,
}

impl Chains {
    pub fn new(roots: usize) -> Self {
        Self {
            heads: vec![0; roots],
            nodes: vec![Node::default()],
            pieces: vec![Piece::default()],
        }
    }

    /// Adds a chain that checks `members` and goes on to node `then`. Returns its first node.
    pub fn add(&mut self, members: &[Anchored], then: u32) -> u32 {
        let key = (members.len() > MAX_UNBRANCHED).then(|| Key::best(members));
        let Some(key) = key.flatten() else {
            return members.iter().fold(then, |next, m| self.check(m, next));
        };
        let (mut keyed, rest): (Vec<_>, Vec<_>) =
            members.iter().partition(|member| key.arm(member).is_some());
        let then = self.add(&rest, then);
        let arms = self.heads.len();
        self.heads.resize(arms + key.mask as usize + 1, then);
        keyed.sort_by_key(|member| key.arm(member));
        for group in keyed.chunk_by(|a, b| key.arm(a) == key.arm(b)) {
            let arm = key.arm(&group[0]).unwrap_or_default() as usize;
            self.heads[arms + arm] = self.add(group, then);
        }
        self.push(Node {
            check: Piece::default(),
            next: arms as u32,
            id: BRANCH,
            place: key.distance as u32,
            detail: key.mask << 16 | key.shift << 8 | u32::from(key.fold),
        })
    }

    fn check(&mut self, member: &Anchored, next: u32) -> u32 {
        let len = member.pattern.bytes().len();
        let checked = member.anchor as isize - CONTEXT_BEFORE as isize;
        let mut first_piece = 0;
        if checked > 0 || checked + 8 < len as isize {
            first_piece = self.pieces.len() as u32;
            let offsets = (0..len as isize).step_by(8);
            self.pieces.extend(offsets.map(|at| member.piece(at)));
        }
        self.push(Node {
            check: member.piece(checked),
            next,
            id: member.id,
            place: (len << 16 | member.anchor) as u32,
            detail: first_piece,
        })
    }

    fn push(&mut self, node: Node) -> u32 {
        self.nodes.push(node);
        self.nodes.len() as u32 - 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The most nodes that any text can visit from `node`.
    fn longest_walk(chains: &Chains, node: u32) -> usize {
        let Node {
            next, id, detail, ..
        } = chains.nodes[node as usize];
        let nexts = match id {
            _ if node == 0 => return 0,
            BRANCH => &chains.heads[next as usize..][..=(detail >> 16) as usize],
            _ => &[next][..],
        };
        let walks = nexts.iter().map(|&next| longest_walk(chains, next));
        1 + walks.max().unwrap()
    }

    #[test]
    fn a_thousand_patterns_with_one_anchor_take_few_steps() {
        let digits = |n: u32| format!("same{n:03}");
        let cases = |n: u32| format!("same{n:010b}").replace('0', "a").replace('1', "A");
        for (text, most) in [(&digits as &dyn Fn(u32) -> String, 4), (&cases, 12)] {
            let pattern = |n| Pattern::new(text(n), false).unwrap();
            let patterns = Vec::from_iter((0..1000).map(pattern));
            let members = (0..).zip(&patterns).map(|(id, pattern)| Anchored {
                id,
                pattern,
                anchor: 0,
            });
            let mut chains = Chains::new(0);
            let head = chains.add(&Vec::from_iter(members), 0);
            assert!(longest_walk(&chains, head) <= most);
        }
    }
}
