//! Sorts patterns into the buckets of the compact tables.
//!
//! Thousands of rules begin alike (`User-Agent: `), so a bucket with more than a few patterns
//! gets a hash table of its own, keyed on the first bytes in which they differ.

use std::collections::HashSet;

use wattmatch_datasets::Pattern;

use super::layout::{Entry, Node};
use super::text::{load, significant_bits};

/// The most patterns that are compared in one bucket.
const BUCKET_ENTRIES: usize = 3;
const KEY_BYTES: usize = 4;

/// A pattern and its id.
type Member<'a> = (u32, &'a Pattern);

/// Patterns that wait to be placed at a node or below it.
struct Group<'a> {
    node: usize,
    /// The shortest first and, among equals, those that ignore case first.
    members: Vec<Member<'a>>,
    /// They are known to agree before this offset, but for case.
    alike: usize,
}

/// Builds a tree for each of `roots`. Those are the first nodes.
pub(super) fn build<const N: usize>(roots: [Vec<Member>; N]) -> (Vec<Node>, Vec<Entry>) {
    let mut nodes = vec![Node::default(); N];
    let mut entries = Vec::new();
    let mut waiting = Vec::new();
    for (node, mut members) in roots.into_iter().enumerate() {
        members.sort_by_key(|(_, pattern)| (pattern.bytes().len(), !pattern.nocase()));
        waiting.push(Group {
            node,
            members,
            alike: 0,
        });
    }
    while let Some(group) = waiting.pop() {
        let (kept, key_offset) = plan(&group);
        let (own, rest) = group.members.split_at(kept);
        let mut node = Node {
            first_entry: entries.len() as u32,
            entry_count: kept as u8,
            ..Node::default()
        };
        entries.extend(own.iter().map(|&(id, pattern)| Entry::new(id, pattern)));
        if !rest.is_empty() {
            let buckets = add_table(&mut node, nodes.len(), rest, key_offset);
            nodes.resize(nodes.len() + buckets, Node::default());
            waiting.extend(distribute(node, rest));
        }
        nodes[group.node] = node;
    }
    (nodes, entries)
}

/// How many members stay in the group's own bucket, and where the key for the others starts.
fn plan(group: &Group) -> (usize, usize) {
    let members = &group.members[..];
    if members.len() <= BUCKET_ENTRIES {
        return (members.len(), 0);
    }
    let shortest = length(members[0]);
    // Patterns of one length that agree from `alike` on must differ in case, perhaps before it.
    let crowded = shortest == length(members[BUCKET_ENTRIES]);
    let again = 0..if crowded { group.alike } else { 0 };
    let mut offsets = (group.alike..shortest).chain(again);
    if let Some(offset) = offsets.find(|&offset| differ(members, offset)) {
        return (0, offset);
    }
    // The shortest are prefixes of the rest, so they stay here.
    let prefixes = members.iter().take_while(|&&m| length(m) == shortest);
    let kept = prefixes.take(BUCKET_ENTRIES).count();
    (kept, shortest.min(length(members[kept]) - 1))
}

fn length((_, pattern): Member) -> usize {
    pattern.bytes().len()
}

/// The bits at `offset` that are significant to all members.
fn common_bits(members: &[Member], offset: usize) -> u8 {
    let bits = members.iter().map(|(_, p)| significant_bits(p, offset));
    bits.fold(u8::MAX, |all, bits| all & bits)
}

fn differ(members: &[Member], offset: usize) -> bool {
    let mask = common_bits(members, offset);
    let first = members[0].1.bytes()[offset];
    let differs = |(_, pattern): &Member| (pattern.bytes()[offset] ^ first) & mask != 0;
    members.iter().any(differs)
}

/// Gives `node` a table for `members` that starts at node `start`. Returns its size.
fn add_table(node: &mut Node, start: usize, members: &[Member], key_offset: usize) -> usize {
    let mut mask = [0; KEY_BYTES];
    for (bits, offset) in mask.iter_mut().zip(key_offset..length(members[0])) {
        *bits = common_bits(members, offset);
    }
    node.key_mask = u32::from_le_bytes(mask);
    node.key_offset = key_offset as u16;
    node.children = start as u32;
    let key = |(_, pattern): &Member| load(pattern.bytes(), key_offset) as u32 & node.key_mask;
    let keys: HashSet<u32> = members.iter().map(key).collect();
    let buckets = (2 * keys.len()).next_power_of_two();
    node.shift = (32 - buckets.ilog2()) as u8;
    buckets
}

fn distribute<'a>(node: Node, members: &[Member<'a>]) -> Vec<Group<'a>> {
    let place = |&member: &Member<'a>| (node.child(member.1.bytes(), 0), member);
    let mut placed: Vec<_> = members.iter().map(place).collect();
    placed.sort_by_key(|&(child, _)| child);
    let group = |bucket: &[(usize, Member<'a>)]| Group {
        node: bucket[0].0,
        members: bucket.iter().map(|&(_, member)| member).collect(),
        alike: node.key_offset.into(),
    };
    placed.chunk_by(|a, b| a.0 == b.0).map(group).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The most nodes and comparisons that any of `patterns` costs as a text.
    fn worst_walk(patterns: impl Iterator<Item = (String, bool)>) -> usize {
        let patterns: Vec<_> = patterns
            .filter_map(|(p, nocase)| Pattern::new(p, nocase))
            .collect();
        let (nodes, entries) = build([(0..).zip(&patterns).collect()]);
        assert_eq!(entries.len(), patterns.len());
        let cost = |pattern: &Pattern| {
            let next =
                |node: &Node| (node.children != 0).then(|| nodes[node.child(pattern.bytes(), 0)]);
            let path = std::iter::successors(Some(nodes[0]), next);
            path.map(|node| 1 + usize::from(node.entry_count)).sum()
        };
        patterns.iter().map(cost).max().unwrap()
    }

    #[test]
    fn patterns_that_begin_alike_are_not_walked_one_by_one() {
        let agents = (0..20_000).map(|n| (format!("User-Agent: Mozilla/{n}"), n % 2 == 0));
        assert!(worst_walk(agents) < 30);
    }

    #[test]
    fn spellings_of_one_word_are_not_walked_one_by_one() {
        let spell = |n: u32| {
            let letters = "authorization".chars().enumerate();
            let case = |(i, c): (usize, char)| {
                if n >> i & 1 == 1 {
                    c.to_ascii_uppercase()
                } else {
                    c
                }
            };
            letters.map(case).collect()
        };
        let spellings = (0..8192).map(|n| (spell(n), false));
        assert!(worst_walk(spellings.chain([(spell(0), true)])) < 30);
    }
}
