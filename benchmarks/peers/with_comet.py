"""The real COMET, run by the Python of an environment that has `unbabel-comet`.

python with_comet.py train ENCODER LABELS.csv FOLDER
python with_comet.py score CHECKPOINT
"""

import sys
from pathlib import Path

import torch
import yaml
from comet import load_from_checkpoint
from comet.models import UnifiedMetric
from measuring import report
from pytorch_lightning import Trainer, seed_everything

TRAINED_LAYERS = 4


def train(encoder: str, labels: str, folder: str) -> None:
    """CometKiwi's architecture after one pass, in which only its head and top layers learn."""
    seed_everything(0)
    model = UnifiedMetric(
        pretrained_model=encoder,
        input_segments=["mt", "src"],
        layer_transformation="softmax",
        layer_norm=False,
        nr_frozen_epochs=0,
        encoder_learning_rate=3e-5,
        batch_size=8,
        train_data=[labels],
    )
    model.encoder.model.encoder.layer[:-TRAINED_LAYERS].requires_grad_(False)
    trainer = Trainer(
        accelerator="cpu",
        max_epochs=1,
        limit_val_batches=0,
        logger=False,
        enable_checkpointing=False,
    )
    trainer.fit(model)
    trainer.save_checkpoint(Path(folder, "checkpoints", "model.ckpt"), weights_only=True)
    Path(folder, "hparams.yaml").write_text(yaml.safe_dump(dict(model.hparams)))


def score(checkpoint: str) -> None:
    torch.set_num_threads(1)
    model = load_from_checkpoint(checkpoint)

    def predict(some: list[list[str]]) -> list[float]:
        samples = [{"src": source, "mt": translation} for source, translation in some]
        return model.predict(samples, gpus=0, progress_bar=False).scores

    report(predict)


if __name__ == "__main__":
    {"train": train, "score": score}[sys.argv[1]](*sys.argv[2:])
