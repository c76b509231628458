"""Downloading weights, from a hub of our own on the loopback interface."""

import hashlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub
import pytest
from huggingface_hub import constants

from methods.core.errors import SetupError
from methods.weights.known import pixel_statistics
from methods.weights.sources import canonical_name, locate

TAG = "vit_tiny_patch16_224.augreg_in21k"


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        name, server = self.path.rsplit("/", 1)[-1], self.server
        server.asked.append(self.path)
        content, fault = server.files.get(name), server.faults.get(name)
        if name == "xet-token":
            access = {"X-Xet-Cas-Url": f"{server.url}/cas", "X-Xet-Access-Token": "t"}
            return self.answer(200, access | {"X-Xet-Token-Expiration": int(time.time()) + 3600}, b"{}")
        if self.path.startswith("/cas"):
            return self.answer(403, {})
        if isinstance(fault, int):
            return self.answer(fault, {"X-Error-Message": "Invalid credentials" if fault == 401 else "Busy"})
        if content is None:
            return self.answer(404, {"X-Error-Code": "EntryNotFound"})
        headers = {"ETag": hashlib.sha256(content).hexdigest()}
        if fault == "xet":
            headers |= {"X-Xet-Hash": "1" * 64, "X-Xet-Refresh-Route": f"{server.url}/xet-token"}
        self.answer(200, headers, content, drop=fault == "drop")

    do_HEAD = do_POST = do_GET

    def answer(self, status, headers, content=b"", drop=False):
        self.send_response(status)
        for name, value in (headers | {"X-Repo-Commit": "0" * 40, "Content-Length": len(content)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD" and not drop:
            self.wfile.write(content)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.url, server.asked, server.faults = f"http://127.0.0.1:{server.server_port}", [], {}
    server.files = {"model.safetensors": b"safe", "pytorch_model.bin": b"pickled"}
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    for name, value in {
        "ENDPOINT": server.url,
        "HUGGINGFACE_CO_URL_TEMPLATE": server.url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(tmp_path / "hub"),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_XET": False,
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
    }.items():
        monkeypatch.setattr(constants, name, value)
        # Before version 1.0, this module had copies of some of them.
        monkeypatch.setattr(huggingface_hub.file_download, name, value, raising=False)
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    monkeypatch.setenv("HF_XET_CACHE", str(tmp_path / "xet"))
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    # The function's name before version 1.0 of huggingface_hub is the second.
    forget_client = getattr(huggingface_hub, "close_session", None) or huggingface_hub.utils.reset_sessions
    forget_client()
    yield server
    forget_client()
    server.shutdown()
    server.server_close()


def test_only_a_404_moves_on_to_the_pickled_file(hub):
    hub.faults["model.safetensors"] = 500
    with pytest.raises(SetupError, match=r"could not download model\.safetensors .*HTTP 500"):
        locate(TAG)
    assert not any("pytorch_model" in path for path in hub.asked)
    hub.faults.clear()
    assert locate(TAG).checkpoint.read_bytes() == b"safe"
    del hub.files["model.safetensors"]
    assert locate("vit_small_patch16_224.dino").checkpoint.read_bytes() == b"pickled"
    hub.files.clear()
    with pytest.raises(SetupError, match=r"has no model\.safetensors and no pytorch_model\.bin"):
        locate("vit_base_patch16_224.dino")


@pytest.mark.parametrize(
    ("fault", "message"),
    [(401, "HTTP 401: Invalid credentials.*HF_TOKEN"), ("drop", "Check the connection"), ("xet", "HF_HUB_DISABLE_XET")],
)
def test_a_failed_download_names_its_cause(hub, fault, message):
    if fault == "xet":
        pytest.importorskip("hf_xet")
    hub.faults["model.safetensors"] = fault
    with pytest.raises(SetupError, match=message):
        locate(TAG)
    assert not any("pytorch_model" in path for path in hub.asked)


def test_a_proxy_that_cannot_be_used_is_named(hub, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", hub.url.replace("http", "socks"))
    with pytest.raises(SetupError, match=r"(?i)socks.*any proxy"):
        locate(TAG)


def test_a_tags_repository_comes_from_timm_and_openais_clip_has_quickgelu(hub):
    plain, quick = (locate(f"vit_base_patch16_clip{kind}_224.openai") for kind in ("", "_quickgelu"))
    assert plain.checkpoint == quick.checkpoint
    assert plain.config == quick.config == {"architecture": "vit_base_patch16_clip_quickgelu_224"}
    assert locate("vit_base_patch16_clip_224.laion2b").config == {"architecture": "vit_base_patch16_clip_224"}
    locate("vit_base_mci_224.apple_mclip")
    assert hub.asked[-1].startswith("/apple/mobileclip_b_timm/")


def test_a_repositorys_mean_and_deviation_are_fetched_when_asked_for(hub):
    hub.files["config.json"] = b'{"model_type": "vit"}'
    files = locate(canonical_name("hf-hub:lab/vit"))
    assert not any("preprocessor" in path for path in hub.asked)
    hub.files["preprocessor_config.json"] = json.dumps({"image_mean": [0.1, 0.2, 0.3], "image_std": 0.5}).encode()
    assert pixel_statistics(files) == ((0.1, 0.2, 0.3), (0.5, 0.5, 0.5))


def test_a_revision_and_its_shards_are_fetched(hub):
    index = {"weight_map": {"a": "model-1.safetensors", "b": "model-2.safetensors", "c": "model-1.safetensors"}}
    hub.files = {"config.json": b'{"model_type": "vit"}', "model.safetensors.index.json": json.dumps(index).encode()}
    hub.files |= {"model-1.safetensors": b"one", "model-2.safetensors": b"two"}
    for download in (True, False):
        assert [shard.read_bytes() for shard in locate(canonical_name("lab/vit@V2"), download).shards] == [
            b"one",
            b"two",
        ]
    assert all(path.startswith("/lab/vit/resolve/V2/") for path in hub.asked)


def test_open_clips_files_are_taken_when_asked_for_or_alone(hub):
    config = {"model_cfg": {"embed_dim": 8, "vision_cfg": {}, "text_cfg": {}}}
    hub.files |= {"open_clip_config.json": json.dumps(config).encode(), "open_clip_pytorch_model.bin": b"whole"}
    assert locate("lab/alone").checkpoint.read_bytes() == b"whole"
    hub.files["config.json"] = b"{}"
    assert locate("lab/both").checkpoint.read_bytes() == b"safe"
    assert locate(canonical_name("open_clip:timm/both")).checkpoint.read_bytes() == b"whole"


def test_offline_it_is_remembered_that_a_repository_states_no_statistics(hub, monkeypatch):
    hub.files["config.json"] = b'{"model_type": "vit"}'
    asked, unasked = locate("lab/asked"), locate("lab/unasked")
    assert pixel_statistics(asked) is None
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    hub.faults["preprocessor_config.json"] = 500
    assert pixel_statistics(asked) is None
    with pytest.raises(SetupError, match="--normalise none"):
        pixel_statistics(unasked)
