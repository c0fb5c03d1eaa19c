//! Figures from noisy samples.

use std::fmt;

/// The sample that `share` of them are no larger than.
pub fn quantile(mut samples: Vec<f64>, share: f64) -> f64 {
    samples.sort_by(f64::total_cmp);
    let rank = (samples.len() as f64 * share).ceil() as usize;
    samples.get(rank.saturating_sub(1)).copied().unwrap_or(f64::NAN)
}

pub fn median(samples: impl IntoIterator<Item = f64>) -> f64 {
    quantile(samples.into_iter().collect(), 0.5)
}

/// The geometric mean of ratios, and how far to trust it.
pub struct MeanRatio {
    logarithm: f64,
    /// `None` for a single ratio.
    standard_error: Option<f64>,
}

impl MeanRatio {
    pub fn of(ratios: impl IntoIterator<Item = f64>) -> Self {
        let logarithms = Vec::from_iter(ratios.into_iter().map(f64::ln));
        let count = logarithms.len() as f64;
        let mean = logarithms.iter().sum::<f64>() / count;
        let squares = logarithms.iter().map(|each| (each - mean).powi(2)).sum::<f64>();
        let standard_error = (count > 1.0).then(|| (squares / (count - 1.0) / count).sqrt());
        Self { logarithm: mean, standard_error }
    }
}

/// With two standard errors to each side, which is a 95% interval from about 20 ratios on.
impl fmt::Display for MeanRatio {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:.2}", self.logarithm.exp())?;
        let Some(error) = self.standard_error else { return Ok(()) };
        let [least, most] = [-2.0, 2.0].map(|errors| (self.logarithm + errors * error).exp());
        write!(f, " ({least:.2} to {most:.2})")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn twice_and_half_as_long_cancel_out() {
        // The standard error of ln 2 and -ln 2 is ln 2.
        assert_eq!(MeanRatio::of([2.0, 0.5]).to_string(), "1.00 (0.25 to 4.00)");
    }

    #[test]
    fn a_single_ratio_has_no_interval() {
        assert_eq!(MeanRatio::of([1.5]).to_string(), "1.50");
    }
}
