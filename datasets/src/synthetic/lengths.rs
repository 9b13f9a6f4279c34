//! Flows of made-up applications. They resemble no real ones beyond their names.

use super::Keys;
use super::random::Rng;
use crate::Error;
use crate::flows::lengths::Series;

/// What one side sends in its turn: the least and most packets, and their least and most bytes.
type Turn = ([usize; 2], [usize; 2]);

/// A name, then the client's turn and the server's. Neighbours overlap, so no model is always right.
const APPLICATIONS: [(&str, Turn, Turn); 8] = [
    ("web", ([1, 2], [200, 900]), ([1, 12], [900, 1460])),
    ("video", ([1, 1], [300, 700]), ([6, 40], [1200, 1460])),
    ("upload", ([4, 30], [1100, 1460]), ([1, 1], [40, 300])),
    ("mail", ([1, 8], [300, 1460]), ([1, 2], [40, 400])),
    ("voice", ([1, 2], [120, 200]), ([1, 2], [120, 200])),
    ("game", ([1, 3], [40, 180]), ([1, 3], [80, 320])),
    ("chat", ([1, 2], [60, 400]), ([1, 2], [60, 500])),
    ("shell", ([1, 2], [36, 100]), ([1, 5], [36, 600])),
];

fn between(rng: &mut Rng, [least, most]: [usize; 2]) -> usize {
    least + rng.below(most - least + 1)
}

fn flow(rng: &mut Rng) -> Series {
    let (name, client, server) = rng.pick(&APPLICATIONS);
    let packets = between(rng, [4, 130]).min(Series::PACKETS);
    let mut lengths = Vec::new();
    // Half begin with a handshake, which says nothing of the application.
    if rng.below(2) == 0 {
        lengths.extend([517, -1460, -(between(rng, [200, 1460]) as i32), 80]);
    }
    while lengths.len() < packets {
        for (sign, (count, bytes)) in [(1, client), (-1, server)] {
            for _ in 0..between(rng, count) {
                let bytes = if rng.below(5) == 0 { [20, 1460] } else { bytes };
                lengths.push(sign * between(rng, bytes) as i32);
            }
        }
    }
    lengths.truncate(packets);
    let label = Some(name.into());
    Series {
        lengths,
        label,
        capture: None,
    }
}

pub(crate) fn generate(source: &str) -> Result<Vec<Series>, Error> {
    let keys = Keys::of(source, "lengths", &["count", "seed"])?;
    let count = keys.number("count", 1000, (1, 1_000_000))?;
    let mut rng = Rng::new(keys.seed()?, 23);
    Ok((0..count).map(|_| flow(&mut rng)).collect())
}
