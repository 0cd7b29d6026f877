// The whole call is joined here, since the browser can decode every format that an agent may reply in.
(() => {
  const RATE = 24000;
  const BETWEEN_TURNS = 0.4;

  async function decoded(clip) {
    const response = await fetch(clip.value);
    const sound = await new OfflineAudioContext(1, 1, RATE).decodeAudioData(await response.arrayBuffer());
    return { sound, pause: Number(clip.dataset.pause) || BETWEEN_TURNS };
  }

  async function joined(clips) {
    const length = clips.reduce((sum, clip) => sum + clip.pause + clip.sound.duration, 0);
    const mixer = new OfflineAudioContext(1, Math.ceil(length * RATE), RATE);
    let at = 0;
    for (const { sound, pause } of clips) {
      const source = new AudioBufferSourceNode(mixer, { buffer: sound });
      source.connect(mixer.destination);
      source.start(at + pause);
      at += pause + sound.duration;
    }
    return (await mixer.startRendering()).getChannelData(0);
  }

  function asWav(samples) {
    const size = samples.length * 2;
    const numbers = (...values) => new Uint32Array(values);
    const format = [new Uint16Array([1, 1]), numbers(RATE, RATE * 2), new Uint16Array([2, 16])];
    const frames = new Int16Array(samples.map((sample) => Math.max(-1, Math.min(1, sample)) * 32767));
    const parts = ["RIFF", numbers(size + 36), "WAVEfmt ", numbers(16), ...format, "data", numbers(size), frames];
    return new Blob(parts, { type: "audio/wav" });
  }

  const call = document.querySelector(".voice-call");
  const [button, player, failure] = ["button", "audio", "[role=alert]"].map((part) => call.querySelector(part));
  button.addEventListener("click", async () => {
    try {
      const clips = await Promise.all([...call.querySelectorAll("data")].map(decoded));
      player.src = URL.createObjectURL(asWav(await joined(clips)));
    } catch {
      failure.hidden = false;
      return;
    }
    button.hidden = failure.hidden = true;
    player.hidden = false;
    player.focus();
    player.play();
  });

  document.addEventListener("play", ({ target }) => {
    for (const other of document.querySelectorAll("audio")) if (other !== target) other.pause();
  }, true);
})();
