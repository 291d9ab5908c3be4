from .goal import Goal as Goal
from .knobs import Choice as Choice
from .knobs import Integer as Integer
from .knobs import Real as Real
from .metrics import Maximize as Maximize
from .metrics import Minimize as Minimize
from .pending import Decision as Decision
from .tuner import Tuner as Tuner
