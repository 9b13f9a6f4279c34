//! NVML's sensor on fake cards.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::*;
use crate::tests::{Tree, assert_mentions, assert_near, mean_watts, rails, window};
use crate::{Coverage, Sampler};

/// The card on this bus is a Grace Hopper module.
const GH200: u8 = 9;

#[derive(Clone, Default)]
struct Fake {
    bus: u8,
    counter: bool,
    power: bool,
    lost: Arc<AtomicBool>,
}

impl Fake {
    fn new(bus: u8, counter: bool, power: bool) -> Self {
        Self {
            bus,
            counter,
            power,
            ..Self::default()
        }
    }

    fn answer<T>(&self, supported: bool, value: T) -> Result<T, String> {
        match (supported, self.lost.load(Ordering::Relaxed)) {
            (false, _) => Err("not supported".into()),
            (true, true) => Err("fallen off the bus".into()),
            (true, false) => Ok(value),
        }
    }
}

impl Card for Fake {
    fn identity(&self) -> Identity {
        Identity {
            model: if self.bus == GH200 {
                "NVIDIA GH200 480GB"
            } else {
                "Fake"
            }
            .into(),
            driver: "550.54".into(),
            uuid: format!("GPU-abcd-{:02x}", self.bus),
            pci_address: format!("00000000:{:02X}:00.0", self.bus),
        }
    }

    /// 300 W in steps of 100 ms, and now and then a zero.
    fn millijoules(&self) -> Result<u64, String> {
        let time = now();
        let glitch = ((time * 1e6) as u64).is_multiple_of(29);
        self.answer(
            self.counter,
            if glitch {
                0
            } else {
                (time * 10.0) as u64 * 30_000
            },
        )
    }

    fn milliwatts(&self) -> Result<u32, String> {
        self.answer(self.power, 250_000)
    }

    fn state(&self) -> GpuState {
        GpuState {
            mhz: Some(1980.0),
            temperature_c: Some(61.0),
            throttled: Some(true),
        }
    }
}

fn start(cards: Vec<Fake>) -> Sampler {
    let tree = Tree::new();
    let options = tree.options();
    let mut search = crate::sensors::open(&options).unwrap();

    add_cards(&mut search, cards);
    Sampler::start_with(search).unwrap()
}

#[test]
fn the_counter_is_used_where_there_is_one_until_the_card_is_lost() {
    let card = Fake::new(1, true, true);
    let began = now();
    let sampler = start(vec![card.clone()]);
    assert_eq!(rails(&sampler), "gpu");
    assert_eq!(
        [false, true].map(|gpu| sampler.coverage(gpu)),
        [Coverage::None, Coverage::Partial]
    );
    assert_mentions(&sampler.scope(), "not the CPU");
    assert_near(mean_watts(&sampler), 300.0, 0.03);
    let conditions = sampler.conditions(began, now(), &[]);
    assert_eq!(
        (conditions.gpu_mhz, conditions.throttled),
        (Some(1980.0), Some(true))
    );
    card.lost.store(true, Ordering::Relaxed);
    assert_mentions(
        &window(&sampler).0.total().unwrap_err(),
        "fallen off the bus",
    );
}

#[test]
fn older_cards_give_power_and_some_give_nothing() {
    let sampler = start(vec![Fake::new(1, false, false), Fake::new(2, false, true)]);
    assert_eq!(rails(&sampler), "gpu-1");
    assert_mentions(&sampler.problems()[0], "neither energy nor power");
    assert_near(mean_watts(&sampler), 250.0, 1e-6);
}

#[test]
fn the_card_is_chosen_by_uuid_or_address_and_never_guessed() {
    let cards = [0x3b, 0xaf].map(|bus| Fake::new(bus, true, true).identity());
    let pick = |address: Option<&str>, uuid: Option<&str>, cards: &[Identity]| {
        let (pci_address, uuid) = (address.map(Into::into), uuid.map(Into::into));
        select(
            &Gpu::Device(GpuDevice {
                pci_address,
                uuid,
                ..GpuDevice::default()
            }),
            cards,
        )
        .ok()
    };
    assert_eq!(pick(Some("0000:af:00.0"), None, &cards), Some(vec![1]));
    assert_eq!(pick(Some("3B:00"), Some("unknown"), &cards), Some(vec![0]));
    assert_eq!(
        pick(Some("0000:3b:00.0"), Some("ABCDAF"), &cards),
        Some(vec![1])
    );
    assert_eq!(pick(None, None, &cards[1..]), Some(vec![0]));
    assert_eq!(pick(Some("0001:af:00.0"), None, &cards[1..]), None);
    assert_eq!(pick(Some("00"), None, &cards[1..]), None);
    assert_eq!(pick(None, None, &cards), None);
}

#[test]
fn grace_hoppers_counter_holds_its_cpu() {
    let sampler = start(vec![Fake::new(GH200, true, true)]);
    assert_eq!(
        [false, true].map(|gpu| sampler.coverage(gpu)),
        [Coverage::None, Coverage::Full]
    );
    assert_mentions(&sampler.scope(), "its CPU included");
    assert!(!sampler.scope().contains("not the CPU"));
}
