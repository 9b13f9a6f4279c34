//! One pass from packets to classes: a flow table gathers each flow's lengths, the model names the
//! flow, and its later packets get that class on the fast path.

use std::time::{Duration, Instant};

use hashbrown::hash_map::Entry::{Occupied, Vacant};
use wattmatch_datasets::flows::{FlowPackets, Header, Packet, Series};

use super::model::Input;
use super::scores::best_of;
use super::{Classifier, Scores, Session};
use crate::EngineError;
use crate::firewall::hashed::FlowMap;

/// What a pass gave.
pub struct Named {
    /// For each flow that had a payload. One that is too short for the model is named at the end.
    pub scores: Scores,
    /// For each packet, the class that its flow had when it came.
    pub classes: Vec<Option<u32>>,
}

/// A flow in the table.
struct Tracked {
    latest_second: u32,
    /// Whether its first packet went against the table's key.
    began_reversed: bool,
    lengths: usize,
    class: Option<u32>,
}

struct Pass<'a> {
    session: &'a mut dyn Session,
    input: Input,
    batch: usize,
    flows: Vec<Tracked>,
    /// A row of the model's input for each flow.
    rows: Vec<f32>,
    /// The flows that wait for a batch, and those that have had one.
    waiting: Vec<usize>,
    named: Vec<usize>,
    /// In the order of `named`.
    scores: Vec<f32>,
    batch_rows: Vec<f32>,
    second: u32,
}

impl Pass<'_> {
    #[inline(always)]
    fn take<const N: usize>(
        &mut self,
        table: &mut FlowMap<N, usize>,
        packet: &Packet<N>,
        bytes: u32,
    ) -> Result<Option<u32>, EngineError> {
        if std::mem::replace(&mut self.second, packet.second) != packet.second {
            self.name_waiting()?;
        }
        // Both directions have one key, so a packet takes one look-up.
        let key = packet.flow.min(packet.flow.reversed());
        let is_reversed = key != packet.flow;
        let is_live =
            |place: usize| packet.second - self.flows[place].latest_second < Series::IDLE_S;
        let place = match table.entry(key) {
            Occupied(known) if is_live(*known.get()) => *known.get(),
            entry @ (Occupied(_) | Vacant(_)) => {
                entry.insert(self.flows.len());
                self.flows.push(Tracked {
                    latest_second: 0,
                    began_reversed: is_reversed,
                    lengths: 0,
                    class: None,
                });
                self.rows.resize(self.flows.len() * self.input.packets, 0.0);
                self.flows.len() - 1
            }
        };
        let flow = &mut self.flows[place];
        flow.latest_second = packet.second;
        if flow.lengths == self.input.packets || bytes == 0 {
            return Ok(flow.class);
        }
        let sign = if is_reversed == flow.began_reversed {
            1
        } else {
            -1
        };
        self.rows[place * self.input.packets + flow.lengths] =
            self.input.value(sign * bytes as i32);
        flow.lengths += 1;
        if flow.lengths == self.input.packets {
            self.enqueue(place)?;
        }
        Ok(None)
    }

    fn enqueue(&mut self, place: usize) -> Result<(), EngineError> {
        self.waiting.push(place);
        if self.waiting.len() == self.batch {
            self.name_waiting()
        } else {
            Ok(())
        }
    }

    /// Runs the model on the flows that wait. The batch is filled up with empty ones.
    fn name_waiting(&mut self) -> Result<(), EngineError> {
        if self.waiting.is_empty() {
            return Ok(());
        }
        let packets = self.input.packets;
        self.batch_rows.clear();
        for place in &self.waiting {
            self.batch_rows
                .extend(&self.rows[place * packets..][..packets]);
        }
        self.batch_rows.resize(self.batch * packets, 0.0);
        let start = self.scores.len();
        self.session.infer(&self.batch_rows, &mut self.scores)?;
        let classes = Scores::classes_in(self.scores.len() - start, self.batch)?;
        self.scores.truncate(start + self.waiting.len() * classes);
        for (&place, scores) in self
            .waiting
            .iter()
            .zip(self.scores[start..].chunks(classes))
        {
            self.flows[place].class = Some(best_of(scores) as u32);
        }
        self.named.append(&mut self.waiting);
        Ok(())
    }
}

impl Classifier {
    /// Takes `packets` through an empty flow table and the model, on one thread.
    pub fn pass_packets(
        &mut self,
        packets: &[(Header, u32)],
    ) -> Result<(Duration, Named), EngineError> {
        let [session] = &mut self.sessions[..] else {
            let reason = "a flow table has one thread; use --set threads=1";
            return Err(EngineError::Unsupported(reason.into()));
        };
        let mut classes = vec![None; packets.len()];
        let start = Instant::now();
        let (mut v4, mut v6) = (FlowMap::default(), FlowMap::default());
        let mut pass = Pass {
            session: session.as_mut(),
            input: self.input,
            batch: self.batch,
            flows: Vec::new(),
            rows: Vec::new(),
            waiting: Vec::new(),
            named: Vec::new(),
            scores: Vec::new(),
            batch_rows: Vec::new(),
            second: 0,
        };
        for ((header, bytes), class) in packets.iter().zip(&mut classes) {
            *class = match header {
                Header::V4(packet) => pass.take(&mut v4, packet, *bytes)?,
                Header::V6(packet) => pass.take(&mut v6, packet, *bytes)?,
            };
        }
        for place in 0..pass.flows.len() {
            if (1..self.input.packets).contains(&pass.flows[place].lengths) {
                pass.enqueue(place)?;
            }
        }
        pass.name_waiting()?;
        let time = start.elapsed();

        let width = Scores::classes_in(pass.scores.len(), pass.named.len())?;
        let mut rows = Vec::from_iter(pass.named.iter().zip(pass.scores.chunks(width)));
        rows.sort_unstable_by_key(|(place, _)| **place);
        let values = rows
            .iter()
            .flat_map(|(_, scores)| *scores)
            .copied()
            .collect();
        let scores = Scores::new(values, rows.len(), rows.len())?;
        Ok((time, Named { scores, classes }))
    }
}

impl Named {
    /// Holds each packet's class against its flow in `traffic`, for a model of so many `packets`.
    ///
    /// A packet has no class until its flow has that many lengths, and must have one from the next second on.
    pub fn check(&self, traffic: &FlowPackets, packets: usize) -> Result<(), String> {
        let choices = Vec::from_iter(self.scores.choices());
        // For each flow: its lengths so far, and the second in which it had enough.
        let mut seen = vec![(0, None); traffic.flows.len()];
        for (number, (header, bytes)) in traffic.packets.iter().enumerate() {
            let second = match header {
                Header::V4(packet) => packet.second,
                Header::V6(packet) => packet.second,
            };
            let place = traffic.places[number];
            let is_right = match (self.classes[number], place.and_then(|place| seen[place].1)) {
                (None, full_at) => full_at.is_none_or(|full_at| full_at == second),
                (Some(class), Some(_)) => {
                    place.and_then(|place| choices.get(place)) == Some(&(class as usize))
                }
                (Some(_), None) => false,
            };
            if !is_right {
                return Err(format!(
                    "packet {} did not get the class of its flow",
                    number + 1
                ));
            }
            if let Some((lengths, full_at @ None)) = place.map(|place| &mut seen[place]) {
                *lengths += usize::from(*bytes > 0);
                *full_at = (*lengths == packets).then_some(second);
            }
        }
        Ok(())
    }

    /// The share of packets that got a class.
    pub fn fast_path_share(&self) -> f64 {
        self.classes.iter().flatten().count() as f64 / self.classes.len() as f64
    }
}
