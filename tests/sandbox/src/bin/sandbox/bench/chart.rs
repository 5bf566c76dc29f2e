//! Draws the burst as SVG: how many pods exist, against time.

use std::fmt::Write;

const LEFT: f64 = 56.0;
const TOP: f64 = 36.0;
const WIDTH: f64 = 470.0;
const HEIGHT: f64 = 220.0;
const POINTS: usize = 100;
/// From Okabe and Ito's palette, which colour-blind readers can tell apart.
const COLOURS: [&str; 6] = ["#999999", "#0072b2", "#d55e00", "#e69f00", "#009e73", "#cc79a7"];

/// `None` if no burst was run. Names are plain enough for XML, as [`Peer::parse`](super::peer::Peer::parse) sees to.
pub(super) fn burst(curves: &[(&str, &[f64])]) -> Option<String> {
    let longest = curves.iter().filter_map(|(_, arrivals)| arrivals.last().copied()).reduce(f64::max)?;
    let pods = curves.iter().map(|(_, arrivals)| arrivals.len()).max()?;
    let step =
        [1.0, 2.0, 5.0, 10.0, 20.0, 30.0, 60.0, 120.0].into_iter().find(|step| longest / step <= 8.0).unwrap_or(300.0);
    let ticks = (longest / step).ceil().max(1.0);
    let x = |seconds: f64| LEFT + WIDTH * seconds / (ticks * step);
    let y = |count: usize| TOP + HEIGHT * (1.0 - count as f64 / pods as f64);

    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 300" font-family="sans-serif" font-size="13" fill="#222">
<rect width="760" height="300" fill="#fff"/>
<text x="{LEFT}" y="22" font-weight="bold">Runner pods that exist after {pods} jobs are queued at once</text>
"##
    );
    for count in [0, pods / 2, pods] {
        let (y, end) = (y(count), LEFT - 8.0);
        writeln!(svg, r##"<path d="M{LEFT} {y:.1}h{WIDTH}" stroke="#ddd"/><text x="{end}" y="{y:.1}" dy="4" text-anchor="end">{count}</text>"##).ok();
    }
    for seconds in (0..=ticks as u32).map(|tick| f64::from(tick) * step) {
        writeln!(svg, r#"<text x="{:.1}" y="{}" text-anchor="middle">{seconds} s</text>"#, x(seconds), y(0) + 22.0)
            .ok();
    }
    for (row, ((name, arrivals), colour)) in curves.iter().zip(COLOURS.iter().cycle()).enumerate() {
        let sampled = arrivals.iter().zip(1..pods + 1).rev().step_by(pods.div_ceil(POINTS));
        let points: Vec<String> =
            sampled.map(|(seconds, count)| format!("{:.1},{:.1}", x(*seconds), y(count))).collect();
        let (left, top, end) = (LEFT + WIDTH + 20.0, TOP + 8.0 + 22.0 * row as f64, arrivals.last()?);
        writeln!(svg, r#"<polyline points="{}" fill="none" stroke="{colour}" stroke-width="2.5"/>"#, points.join(" "))
            .ok();
        writeln!(svg, r#"<path d="M{left} {top}h16" stroke="{colour}" stroke-width="4"/><text x="{left}" y="{top}" dx="22" dy="4">{name}: {end:.1} s</text>"#).ok();
    }
    Some(svg + "</svg>\n")
}
