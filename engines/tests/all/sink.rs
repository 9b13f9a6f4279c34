use wattmatch_engines::matching::{Answer, Hit, Sink};

fn answer(base: u64, hits: &[(u32, u32)]) -> Answer {
    let hits: Vec<_> = hits.iter().map(|&(id, end)| Hit { id, end }).collect();
    let mut sink = Sink::new();
    sink.deliver(base, &hits);
    sink.answer()
}

#[test]
fn the_checksum_is_the_documented_one_however_matches_are_batched() {
    let base = (1 << 32) - 500;
    let hits: Vec<_> = (0..1001)
        .map(|n| Hit {
            id: n * n,
            end: n + 1,
        })
        .collect();
    let mut expected = Answer::default();
    for hit in &hits {
        let (id, end) = (u64::from(hit.id), base + u64::from(hit.end));
        let mix = (((id * 0x9E37_79B1) ^ end) & 0xFFFF_FFFF) * ((end ^ 0x85EB_CA6B) & 0xFFFF_FFFF);
        expected.matches += 1;
        expected.end_sum += end;
        expected.checksum = expected.checksum.wrapping_add(mix);
    }
    let mut sink = Sink::listing();
    for batch in hits.chunks(300).rev() {
        let mut fork = sink.fork();
        let shifted: Vec<_> = batch
            .iter()
            .map(|h| Hit {
                end: h.end + 7,
                ..*h
            })
            .collect();
        fork.deliver(base - 7, &shifted);
        sink.merge(fork);
    }
    assert_eq!(sink.answer(), expected);
    let ends: Vec<_> = sink
        .take_matches()
        .iter()
        .map(|found| found.end - base)
        .collect();
    assert_eq!(ends, (1..=1001).collect::<Vec<_>>());
}

#[test]
fn the_checksum_sees_what_the_sums_do_not() {
    let right = answer(0, &[(0, 10), (1, 20)]);
    for wrong in [[(1, 10), (0, 20)], [(0, 11), (1, 19)], [(0, 10), (2, 20)]] {
        let wrong = answer(0, &wrong);
        assert_eq!(
            (wrong.matches, wrong.end_sum),
            (right.matches, right.end_sum)
        );
        assert_ne!(wrong.checksum, right.checksum);
    }
}
