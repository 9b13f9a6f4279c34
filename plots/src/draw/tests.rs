use plotters::style::RGBColor;

use super::style::{Style, luminance};
use super::*;
use crate::{Datum, Grid, Histogram, Row, Scatter, Stack, Trace};

const SIZES: [Size; 3] = [Size::Column, Size::Wide, Size::Slide];

/// Every kind of chart, with `series` by `categories` values that grow by `growth`.
fn charts(
    series: usize,
    categories: usize,
    name: fn(usize) -> String,
    (start, growth): (f64, f64),
) -> Vec<Chart> {
    let datum = |index: usize| {
        let value = start * growth.powi((index * 5 % 9) as i32);
        let ci = Some((value - value.abs() * 0.1, value + value.abs() * 0.1));
        (index % 7 != 3).then(|| Datum {
            ci,
            marks: crate::Marks {
                throttled: index.is_multiple_of(4),
                disturbed: index.is_multiple_of(8),
                incomplete: index == 5,
            },
            label: name(index),
            ..value.into()
        })
    };
    let axis = Axis {
        reference: Some(start),
        ..Axis::higher(format!("Speed-up over {} (×)", name(0)))
    };
    let values = |s: usize| (0..categories).map(move |c| datum(s * categories + c));
    let grid = Grid {
        axis: axis.clone(),
        category_label: name(1),
        categories: (0..categories).map(name).collect(),
        series_label: name(2),
        series: (0..series)
            .map(|s| (name(s), values(s).collect()))
            .collect(),
    };
    let row = |index: usize| Row {
        group: name(index / 4),
        label: name(index),
        parts: vec![datum(index).map(|d| d.value / 3.0); 3],
        total: datum(index),
        overlapped: index % 2 == 1,
        ..Row::default()
    };
    let readings = |s| {
        (0..)
            .zip(values(s))
            .map(|(time, d)| (f64::from(time), d.map(|d| d.value)))
            .collect()
    };
    let points = |s| values(s).flatten().map(|d| (d.clone(), d)).collect();
    vec![
        Chart::Stack(Stack {
            axis: axis.clone(),
            parts: (0..3).map(name).collect(),
            rows: (0..series).map(row).collect(),
        }),
        Chart::Trace(Trace {
            axis: axis.clone(),
            rails: (0..series).map(|s| (name(s), readings(s))).collect(),
            phases: (0..7)
                .map(|p| (name(p), p as f64 * 0.01, p as f64 * 0.01 + 0.005))
                .collect(),
        }),
        Chart::Scatter(Scatter {
            x: axis.clone(),
            y: axis.clone(),
            series: (0..series).map(|s| (name(s), points(s))).collect(),
        }),
        Chart::Histogram(Histogram {
            x: Axis::plain(name(0)),
            y: Axis::plain(name(1)),
            counts: (0..categories)
                .map(|c| ((c * c * series) as u32, 1 << (c % 20)))
                .collect(),
        }),
        Chart::Bars(grid.clone()),
        Chart::Lines(grid.clone()),
        Chart::Heatmap(grid),
    ]
}

#[test]
fn no_text_overlaps_another_or_is_cut_off() {
    if !wattmatch_testing::has_time() {
        return;
    }
    let names: [fn(usize) -> String; 5] = [
        |i| (i * 8 + 1).to_string(),
        |i| format!("engine-{i}"),
        |i| {
            format!(
                "a name of many words that goes on for far longer than any sensible name would, number {i}"
            )
        },
        |i| format!("{}{i}", "W".repeat(60)),
        |i| format!("dfc-gpu, granularity={i}, map_memory=true, memory=texture"),
    ];
    std::thread::scope(|scope| {
        for (turn, name) in names.into_iter().enumerate() {
            scope.spawn(move || check_layouts(name, turn));
        }
    });
}

/// Draws charts of many shapes and values. Each takes one of the sizes, which `turn` shifts.
fn check_layouts(name: fn(usize) -> String, turn: usize) {
    let shapes = [
        (0, 0),
        (1, 1),
        (1, 12),
        (2, 2),
        (4, 3),
        (6, 4),
        (15, 1),
        (15, 40),
    ];
    let values = [
        (1.0, 1.0),
        (120.0, 1.3),
        (3e-6, 9.0),
        (8e5, 2.0),
        (-4.0, 1.5),
        (0.0, 1.0),
    ];
    let mut faults = std::collections::BTreeMap::new();
    for (turn, (series, categories)) in (turn * shapes.len()..).zip(shapes) {
        for (index, values) in values.into_iter().enumerate() {
            let size = SIZES[(turn + index) % SIZES.len()];
            for (kind, chart) in charts(series, categories, name, values)
                .into_iter()
                .enumerate()
            {
                let panels = vec![(name(3), chart); if series == 4 { 3 } else { 1 }];
                let figure = Figure {
                    title: name(4),
                    mock_sensors: true,
                    look: Look {
                        size: Some(size),
                        font: Some(crate::Font::ALL[index % 2]),
                        ..Look::default()
                    },
                    panels,
                    ..Figure::default()
                };
                let canvas = with_notes(&draw(&figure, &Palette::default()), &[name(5)]);
                let mut texts: Vec<_> = canvas.texts().collect();
                texts.sort_by(|a, b| a.1.1.total_cmp(&b.1.1));
                let case = format!("{series} by {categories}, {values:?}, {size}");
                for (i, (text, a, b)) in texts.iter().enumerate() {
                    if !(a.0 >= 0.0 && a.1 >= 0.0 && b.0 <= canvas.width && b.1 <= canvas.height) {
                        faults.insert((kind, "cut off"), format!("{case}: {text}"));
                    }
                    let mut level = texts[i + 1..]
                        .iter()
                        .take_while(|(_, c, _)| c.1 < b.1 - 0.01);
                    if let Some((other, ..)) =
                        level.find(|(_, c, d)| c.0 < b.0 - 0.01 && a.0 < d.0 - 0.01)
                    {
                        faults.insert((kind, "overlap"), format!("{case}: {text} and {other}"));
                    }
                }
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn a_gap_within_a_line_a_map_or_a_group_of_bars_is_marked() {
    for chart in charts(4, 3, |i| i.to_string(), (5.0, 1.1)) {
        if matches!(chart, Chart::Bars(_) | Chart::Lines(_) | Chart::Heatmap(_)) {
            let canvas = draw(&Figure::new("", "", chart), &Palette::default());
            assert!(canvas.texts().any(|(text, ..)| text == "n/a"));
        }
    }
}

#[test]
fn series_stay_apart_in_grey() {
    let lightness = |colour: RGBColor| 116.0 * luminance(colour).cbrt() - 16.0;
    for (a, b) in (0..24).flat_map(|a| (0..a).map(move |b| (Style::nth(a), Style::nth(b)))) {
        let apart = (lightness(a.colour) - lightness(b.colour)).abs();
        assert!(
            apart >= 9.0 || a.hatches() != b.hatches(),
            "{a:?} and {b:?}: {apart}"
        );
    }
}

#[test]
fn an_engine_keeps_its_colour_and_shares_it_with_no_other() {
    let mut manifest = wattmatch_results::Manifest::default();
    for (name, colour) in [("second", 1), ("fourth", 3), ("absent", 0)] {
        manifest.engines.entry(name.into()).or_default().colour = Some(colour);
    }
    let palette = Palette::new(&manifest, ["yours", "fourth", "second", "mine"]);
    let styles =
        ["mine", "second, overlap=true", "yours", "fourth"].map(|name| palette.engine(name));
    assert_eq!(styles, [0, 1, 2, 3].map(|index| Some(Style::nth(index))));
    let names = ["second", "second, overlap", "fourth"].map(String::from);
    let [plain, overlap, other] = palette.series(names.iter())[..] else {
        panic!()
    };
    assert_eq!([plain, other], [1, 3].map(Style::nth));
    assert!(overlap.colour == plain.colour && overlap.hatches() != plain.hatches());
}

#[test]
fn large_values_are_printed_with_the_prefixes_of_the_ticks() {
    let printed = [1690.0, 52_340.0, 1.024e8, 2.5e9].map(|value| Datum::from(value).text());
    assert_eq!(printed, ["1690", "52340", "102M", "2.50G"]);
    let uncertain = Datum {
        ci: Some((5.2e7, 6.2e7)),
        ..5.7e7.into()
    };
    assert_eq!(uncertain.text(), "57M");
}
