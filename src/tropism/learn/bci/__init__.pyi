from .classifier import TransferClassifier as TransferClassifier
from .people import Person as Person
from .people import read_person as read_person
from .playback import Replay as Replay
from .playback import replay as replay
from .recordings import Features as Features
from .recordings import features as features
from .report import write_replay_report as write_replay_report
