//! What a text means, as a direction in an embedding model's space.

/// Of length 1, with each component kept in one byte. That moves a cosine by a few thousandths.
#[derive(Clone, Debug, PartialEq)]
pub struct Embedding {
    components: Box<[i8]>,
    /// One over the length of the components.
    scale: f32,
}

impl Embedding {
    pub fn new(vector: &[f32]) -> Self {
        let largest = vector.iter().fold(f32::MIN_POSITIVE, |largest, part| largest.max(part.abs()));
        Self::of(vector.iter().map(|part| (part / largest * 127.0).round() as i8).collect())
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self::of(bytes.iter().map(|byte| byte.cast_signed()).collect())
    }

    pub fn bytes(&self) -> impl ExactSizeIterator<Item = u8> {
        self.components.iter().map(|part| part.cast_unsigned())
    }

    pub fn cosine(&self, other: &Self) -> f32 {
        dot(&self.components, &other.components) as f32 * self.scale * other.scale
    }

    fn of(components: Box<[i8]>) -> Self {
        let length = (dot(&components, &components) as f32).sqrt();
        Self { scale: 1.0 / length.max(1.0), components }
    }
}

/// In chunks of a fixed size, the compiler makes full use of vector instructions.
fn dot(a: &[i8], b: &[i8]) -> i32 {
    let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<32>(), b.as_chunks::<32>());
    let chunks = a_chunks.iter().zip(b_chunks).map(|(a, b)| sum_of_products(a, b));
    chunks.fold(sum_of_products(a_rest, b_rest), i32::wrapping_add)
}

fn sum_of_products(a: &[i8], b: &[i8]) -> i32 {
    a.iter().zip(b).map(|(a, b)| i32::from(*a) * i32::from(*b)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cosine_survives_the_bytes() {
        let (a, b) = (Embedding::new(&[3.0, -4.0, 0.0]), Embedding::new(&[0.04, -0.03, 0.0]));
        assert!((a.cosine(&b) - 0.96).abs() < 0.005);
        assert_eq!(Embedding::from_bytes(&a.bytes().collect::<Vec<_>>()), a);
        assert_eq!(a.cosine(&Embedding::new(&[0.0; 3])), 0.0);
    }

    #[test]
    fn every_component_counts_whatever_their_number() {
        for count in [0, 31, 32, 33, 384, 390] {
            assert_eq!(dot(&vec![-127; count], &vec![2; count]), -254 * count as i32);
        }
    }
}
