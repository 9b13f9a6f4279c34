//! What has been learnt of one kind of task, and who should therefore run it.
//!
//! A *team* has at most one place of each cluster. The best team has the most speed, or the most speed
//! for a watt. Each member joins in only from the *backlog*, of blocks ready or running, at which it
//! would end its block before those ahead of it had ended them all.

use crate::tasks::{Cores, Watts};

/// A place with fewer times than this is tried before any other.
const LEAST_TIMES: f64 = 4.0;
/// A place's time is taken as e^(this / √n) shorter than its n times say, as a bandit's upper
/// confidence bound has it. An unlucky place thus gets another try, and a clearly worse one few.
const OPTIMISM: f64 = 1.5;
/// After this many times the old ones count for half, since clocks and temperatures drift.
const MEMORY: f64 = 8192.0;
const UNTRIED_S: f64 = 1e-30;

/// Times of an iteration. Their logarithms are summed, so that one interrupted block does little harm.
#[derive(Clone, Copy, Default)]
pub struct Times {
    pub count: f64,
    pub log_sum: f64,
}

struct Place {
    workers: std::ops::Range<usize>,
    /// Above idle.
    watts: f64,
    times: Times,
}

impl Place {
    fn seconds(&self) -> f64 {
        let Times { count, log_sum } = self.times;
        if count < LEAST_TIMES {
            UNTRIED_S
        } else {
            (log_sum / count - OPTIMISM / count.sqrt()).exp()
        }
    }
}

/// A worker's part in one kind of task.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Part {
    /// The place that its times count for.
    pub place: usize,
    /// The least backlog at which it takes a block, if it is awake.
    pub runs_at: usize,
    /// The least backlog that it is woken for.
    pub wakes_at: usize,
}

impl Part {
    pub const NONE: Self = Self {
        place: 0,
        runs_at: usize::MAX,
        wakes_at: usize::MAX,
    };
}

pub struct Model {
    places: Vec<Place>,
    /// Every choice of places.
    teams: Vec<Vec<usize>>,
    idle_w: f64,
    workers: usize,
}

impl Model {
    /// Without `watts` the machine draws the same whatever runs, so the most frugal is the fastest.
    pub fn new(cores: &Cores, watts: Option<&Watts>) -> Self {
        let mut places = Vec::new();
        let mut teams = vec![Vec::new()];
        for cluster in &cores.clusters {
            let without = teams.clone();
            for width in cluster.widths() {
                let place = places.len();
                teams.extend(without.iter().map(|team| [&team[..], &[place]].concat()));
                places.push(Place {
                    workers: cluster.workers.start..cluster.workers.start + width,
                    watts: watts.map_or(0.0, |watts| (watts.places[place] - watts.idle).max(0.0)),
                    times: Times::default(),
                });
            }
        }
        teams.remove(0);
        Self {
            places,
            teams,
            idle_w: watts.map_or(1.0, |watts| watts.idle),
            workers: cores.count(),
        }
    }

    pub fn learn(&mut self, place: usize, more: Times) {
        let times = &mut self.places[place].times;
        times.count += more.count;
        times.log_sum += more.log_sum;
        if times.count > MEMORY {
            for Place { times, .. } in &mut self.places {
                times.count /= 2.0;
                times.log_sum /= 2.0;
            }
        }
    }

    /// Each worker's part.
    pub fn parts(&self) -> Vec<Part> {
        let seconds = Vec::from_iter(self.places.iter().map(Place::seconds));
        let cores = |place: usize| self.places[place].workers.len() as f64;
        let joules = |team: &&Vec<usize>| {
            let speed: f64 = team
                .iter()
                .map(|&place| cores(place) / seconds[place])
                .sum();
            (self.idle_w
                + team
                    .iter()
                    .map(|&place| self.places[place].watts)
                    .sum::<f64>())
                / speed
        };
        let best = self
            .teams
            .iter()
            .min_by(|a, b| joules(a).total_cmp(&joules(b)));
        let mut team = best.expect("there is a core").clone();
        let alone = |&place: &usize| {
            (self.idle_w + self.places[place].watts / cores(place)) * seconds[place]
        };
        team.sort_by(|a, b| alone(a).total_cmp(&alone(b)));

        let mut parts = vec![Part::NONE; self.workers];
        let (mut ahead, mut speed_ahead) = (0, 0.0);
        for place in team {
            let done_meanwhile = ((speed_ahead * seconds[place]) as usize).min(usize::MAX / 2);
            let first = if ahead == 0 {
                0
            } else {
                done_meanwhile.max(ahead) + 1
            };
            for (rank, worker) in self.places[place].workers.clone().enumerate() {
                let wakes_at = if rank == 0 {
                    first
                } else {
                    first.max(1) + rank
                };
                parts[worker] = Part {
                    place,
                    runs_at: first,
                    wakes_at,
                };
            }
            ahead += self.places[place].workers.len();
            speed_ahead += cores(place) / seconds[place];
        }
        parts
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Config;

    /// The backlogs that wake four big cores and then four little ones, once each place has shown its time.
    fn wakes_at(seconds: [f64; 6], watts: Option<[f64; 3]>) -> Vec<Option<usize>> {
        let cores = Cores::new(&Vec::from_iter(0..8), &[0, 1, 2, 3], &Config::default());
        let watts = watts.map(|[idle, big, little]| Watts {
            idle,
            places: [big, little]
                .into_iter()
                .flat_map(|core| [1.0, 2.0, 4.0].map(|width| idle + width * core))
                .collect(),
        });
        let mut model = Model::new(&cores, watts.as_ref());
        for (place, seconds) in seconds.into_iter().enumerate() {
            model.learn(
                place,
                Times {
                    count: 4000.0,
                    log_sum: 4000.0 * seconds.ln(),
                },
            );
        }
        let parts = model.parts().into_iter();
        parts
            .map(|part| Some(part.wakes_at).filter(|_| part != Part::NONE))
            .collect()
    }

    #[test]
    fn a_slow_core_joins_only_where_it_ends_in_time() {
        // Four big cores do 12.4 blocks while a little one does one.
        let all = wakes_at([1.0, 1.0, 1.0, 3.1, 3.1, 3.1], None);
        assert_eq!(all, [0, 2, 3, 4, 13, 14, 15, 16].map(Some));
    }

    #[test]
    fn a_width_at_which_cores_hinder_each_other_is_not_used() {
        let all = wakes_at([1.0, 1.1, 2.5, 3.0, 3.0, 3.0], None);
        assert_eq!(all[..4], [Some(0), Some(2), None, None]);
    }

    #[test]
    fn the_idle_power_decides_whether_hungry_cores_are_worth_it() {
        let cores_used = |watts| {
            let all = wakes_at([1.0, 1.0, 1.0, 3.0, 3.0, 3.0], Some(watts));
            [&all[..4], &all[4..]].map(|cluster| cluster.iter().flatten().count())
        };
        // A block takes 0.53 J on the little cores, and 0.88 J on all. With more idle power, 2.6 J and 1.4 J.
        assert_eq!(cores_used([0.3, 1.0, 0.1]), [0, 4]);
        assert_eq!(cores_used([3.0, 1.0, 0.1]), [4, 4]);
        assert_eq!(cores_used([0.3, 1.0, 0.9]), [4, 0]);
    }
}
