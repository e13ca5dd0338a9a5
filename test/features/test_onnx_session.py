import pytest

from rose_ros import RoseError, Settings
from rose_ros.features import onnx_session, weights

runtime = onnx_session.onnxruntime

pytestmark = [
    pytest.mark.skipif(onnx_session.CUDA in runtime.get_available_providers(), reason="needs the CPU build"),
    pytest.mark.filterwarnings("ignore:Specified provider"),
]


def start(device):
    return onnx_session.start_on_gpu(lambda: pytest.fail("the weights were converted in vain"), Settings(device=device))


@pytest.fixture
def broken_cuda(monkeypatch):
    """As in the GPU build without its libraries, CUDA is listed but sessions land on the CPU."""
    monkeypatch.setattr(runtime, "get_available_providers", lambda: [onnx_session.CUDA, "CPUExecutionProvider"])


def test_the_cpu_build_is_used_without_a_word_unless_cuda_is_asked_for(caplog):
    assert start("auto") is None
    assert not caplog.text
    with pytest.raises(RoseError, match=r"built without CUDA.*pip install onnxruntime-gpu"):
        start("cuda")


def test_a_jetson_is_not_sent_to_pypi(monkeypatch, tmp_path):
    monkeypatch.setattr(onnx_session, "JETSON", tmp_path)
    with pytest.raises(RoseError, match="JetPack") as refusal:
        start("cuda")
    assert "pip install" not in str(refusal.value)


def test_cuda_that_fails_to_load_is_not_mistaken_for_a_missing_package(broken_cuda, caplog):
    with pytest.raises(RoseError, match=r"CUDA failed to load \(ONNX Runtime has logged.*cuDNN"):
        start("cuda")
    assert start("auto") is None
    assert "so the network runs on the CPU" in caplog.text


def test_a_provider_that_passes_the_trial_gets_the_network(monkeypatch):
    monkeypatch.setattr(onnx_session, "CUDA", "CPUExecutionProvider")
    model = weights.converted(weights.fetch(weights.DINO, ""), "fp16")
    session = onnx_session.start_on_gpu(lambda: model, Settings(device="cuda"))
    assert session.get_inputs()[0].name == "patches"
