//! tonic's protobuf codec, with buffers sized for the small messages that most calls carry, and
//! a way to send what is already encoded.

use std::marker::PhantomData;

use prost::Message;
use prost::bytes::{BufMut, Bytes};
use tonic::Status;
use tonic::codec::{BufferSettings, EncodeBuf, Encoder};
use tonic_prost::{ProstDecoder, ProstEncoder};

/// The bytes of a [`WatchScenesResponse`](crate::WatchScenesResponse), as a server sends it.
pub struct EncodedUpdate(pub Bytes);

pub(crate) struct Codec<T, U>(PhantomData<(T, U)>);

impl<T, U> Default for Codec<T, U> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

/// They grow as needed; the default would allocate 8 KiB twice for every call.
fn buffers() -> BufferSettings {
    const INITIAL_BYTES: usize = 512;
    const SEND_AFTER_BYTES: usize = 32 << 10;
    BufferSettings::new(INITIAL_BYTES, SEND_AFTER_BYTES)
}

impl<T: Outgoing, U: Message + Default + 'static> tonic::codec::Codec for Codec<T, U> {
    type Encode = T;
    type Decode = U;
    type Encoder = T::Encoder;
    type Decoder = ProstDecoder<U>;

    fn encoder(&mut self) -> Self::Encoder {
        T::encoder()
    }

    fn decoder(&mut self) -> Self::Decoder {
        ProstDecoder::new(buffers())
    }
}

pub(crate) trait Outgoing: Send + 'static {
    type Encoder: Encoder<Item = Self, Error = Status> + Send;

    fn encoder() -> Self::Encoder;
}

impl<T: Message + 'static> Outgoing for T {
    type Encoder = ProstEncoder<T>;

    fn encoder() -> Self::Encoder {
        ProstEncoder::new(buffers())
    }
}

impl Outgoing for EncodedUpdate {
    type Encoder = Verbatim;

    fn encoder() -> Verbatim {
        Verbatim
    }
}

pub(crate) struct Verbatim;

impl Encoder for Verbatim {
    type Item = EncodedUpdate;
    type Error = Status;

    fn encode(&mut self, update: EncodedUpdate, out: &mut EncodeBuf<'_>) -> Result<(), Status> {
        out.put_slice(&update.0);
        Ok(())
    }

    fn buffer_settings(&self) -> BufferSettings {
        buffers()
    }
}
