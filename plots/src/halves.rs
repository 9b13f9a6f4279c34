//! Cutting a figure that is too tall for a page.

use crate::{Chart, Figure, Stack};

/// A figure as two of about half its height, if it is of a kind that can be cut.
pub fn halves(figure: &Figure) -> Option<[Figure; 2]> {
    let panels = match &figure.panels[..] {
        [(title, chart)] => chart_halves(chart)?.map(|chart| vec![(title.clone(), chart)]),
        [] => return None,
        panels => <[_; 2]>::from(panels.split_at(panels.len() / 2)).map(<[_]>::to_vec),
    };
    Some(panels.map(|panels| Figure {
        panels,
        ..figure.clone()
    }))
}

fn chart_halves(chart: &Chart) -> Option<[Chart; 2]> {
    /// Fewer bars than this are not what makes a figure tall.
    const FEW: usize = 6;
    match chart {
        Chart::Bars(grid)
            if grid.categories.len() > 1 && grid.categories.len() * grid.series.len() > FEW =>
        {
            let middle = grid.categories.len() / 2;
            let end = grid.categories.len();
            Some([0..middle, middle..end].map(|part| {
                let mut half = grid.clone();
                for (_, values) in &mut half.series {
                    *values = values.drain(..).take(part.end).skip(part.start).collect();
                }
                half.categories = grid.categories[part].into();
                Chart::Bars(half)
            }))
        }
        Chart::Stack(stack) if stack.rows.len() > FEW => {
            let middle = stack.rows.len() / 2;
            let between_groups = (1..stack.rows.len())
                .filter(|at| stack.rows[at - 1].group != stack.rows[*at].group);
            let cut = between_groups
                .min_by_key(|at| at.abs_diff(middle))
                .unwrap_or(middle);
            Some(<[_; 2]>::from(stack.rows.split_at(cut)).map(|rows| {
                Chart::Stack(Stack {
                    rows: rows.into(),
                    ..stack.clone()
                })
            }))
        }
        _ => None,
    }
}
