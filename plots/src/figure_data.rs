//! The values of a figure as a table, for its CSV.

use wattmatch_results::{Cell, Table};

use crate::{Chart, Datum, Figure, Histogram};

impl Figure {
    /// The values that it shows, one to a row.
    pub(crate) fn data(&self) -> Table {
        let columns = [
            "panel",
            "series",
            "x",
            "quantity",
            "value",
            "ci_low",
            "ci_high",
            "samples",
            "throttled",
            "disturbed",
            "incomplete",
            "detail",
        ];
        let mut table = Table::new(&self.caption, columns);
        for (panel, chart) in &self.panels {
            chart.each_value(|series, x, quantity, datum| {
                let ci = datum.and_then(|d| d.ci);
                let mut row: Vec<Cell> = [panel, series, x, quantity].map(Cell::from).into();
                let numbers = [datum.map(|d| d.value), ci.map(|ci| ci.0), ci.map(|ci| ci.1)];
                row.extend(numbers.map(Cell::from));
                row.push(
                    datum
                        .and_then(|d| Some(Cell::count(d.samples? as u64)))
                        .into(),
                );
                row.extend((0..3).map(|at| datum.map(|d| d.marks.flags()[at].to_string()).into()));
                row.push(datum.map(|d| d.detail.clone()).into());
                table.rows.push(row);
            });
        }
        table
    }
}

impl Chart {
    /// Calls `emit` with the series, x, quantity and value of everything drawn.
    fn each_value(&self, mut emit: impl FnMut(&str, &str, &str, Option<&Datum>)) {
        match self {
            Self::Bars(grid) | Self::Lines(grid) | Self::Heatmap(grid) => {
                for (s, (name, _)) in grid.series.iter().enumerate() {
                    for (c, category) in grid.categories.iter().enumerate() {
                        emit(name, category, &grid.axis.heading(), grid.get(s, c));
                    }
                }
            }
            Self::Stack(stack) => {
                let quantity = &stack.axis.heading();
                for row in &stack.rows {
                    emit(&row.group, &row.label, quantity, row.total.as_ref());
                    for (part, value) in stack.parts.iter().zip(&row.parts) {
                        let detail = if row.overlapped { "overlapped" } else { "" };
                        let datum = value.map(|value| Datum {
                            detail: detail.into(),
                            ..value.into()
                        });
                        let quantity = format!("{quantity}: {part}");
                        emit(&row.group, &row.label, &quantity, datum.as_ref());
                    }
                }
            }
            Self::Trace(trace) => {
                for (phase, start, end) in &trace.phases {
                    emit(phase, "start", "Time (s)", Some(&(*start).into()));
                    emit(phase, "end", "Time (s)", Some(&(*end).into()));
                }
                for (rail, readings) in &trace.rails {
                    for (time, watts) in readings {
                        let watts = watts.map(Datum::from);
                        emit(
                            rail,
                            &format!("{time:.6}"),
                            &trace.axis.heading(),
                            watts.as_ref(),
                        );
                    }
                }
            }
            Self::Scatter(scatter) | Self::Curves(scatter) => {
                for (name, points) in &scatter.series {
                    for (index, (x, y)) in points.iter().enumerate() {
                        let number = (index + 1).to_string();
                        emit(name, &number, &scatter.x.heading(), Some(x));
                        emit(name, &number, &scatter.y.heading(), Some(y));
                    }
                }
            }
            Self::Histogram(Histogram { x, y, counts }) => {
                for (number, count) in counts {
                    let count = Datum::from(*count as f64);
                    emit(&x.label, &number.to_string(), &y.label, Some(&count));
                }
            }
        }
    }
}
