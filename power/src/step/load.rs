//! The work of a step test.

use std::hint::black_box;

use serde::{Deserialize, Serialize};

use crate::clock::{now, until};
use crate::host::{allowed_cpus, pin_current_thread};

/// Each thread walks this many words, more than a small core's caches hold, so that memory works too.
const WORDS: usize = 1 << 19;
/// The time for the threads to start.
const HEAD_START_S: f64 = 0.1;

/// When the machine is to work, in seconds from the start of a test.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Load {
    pub(crate) busy: Vec<(f64, f64)>,
    pub(crate) seconds: f64,
    pub(crate) uses_gpu: bool,
}

impl Load {
    /// How long the test takes.
    pub fn seconds(&self) -> f64 {
        self.seconds
    }

    /// Whether [`apply`](Self::apply) is to be given work for the GPU.
    pub fn uses_gpu(&self) -> bool {
        self.uses_gpu
    }

    /// Works on every second core, and calls `gpu_work` again and again, which should take a
    /// millisecond or so. Returns after the test, with the time at which it began.
    pub fn apply(&self, gpu_work: Option<&mut dyn FnMut()>) -> f64 {
        let began = now() + HEAD_START_S;
        let follow = |work: &mut dyn FnMut()| {
            for (from, to) in &self.busy {
                std::thread::sleep(until(began + from));
                while now() < began + to {
                    work();
                }
            }
        };
        // The other cores are left to the sampler and the GPU's driver.
        let cpus = Vec::from_iter(allowed_cpus().into_iter().step_by(2));
        std::thread::scope(|scope| {
            for &cpu in &cpus[1..] {
                scope.spawn(move || follow(&mut spinner(cpu)));
            }
            match gpu_work {
                Some(work) => {
                    scope.spawn(|| follow(&mut spinner(cpus[0])));
                    follow(work);
                }
                None => {
                    follow(&mut spinner(cpus[0]));
                    let _ = pin_current_thread(&allowed_cpus());
                }
            }
        });
        std::thread::sleep(until(began + self.seconds));
        began
    }
}

/// Moves this thread to `cpu`, and returns a few microseconds of work.
fn spinner(cpu: usize) -> impl FnMut() {
    // Unpinned, the load still shows.
    let _ = pin_current_thread(&[cpu]);
    let mut words = vec![1_u64; WORDS];
    let mut next = 0;
    move || {
        for word in &mut words[next..next + 4096] {
            *word = word.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(17);
        }
        black_box(&words);
        next = (next + 4096) % WORDS;
    }
}
