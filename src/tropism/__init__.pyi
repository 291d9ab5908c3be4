from .tuning import Choice as Choice
from .tuning import Decision as Decision
from .tuning import Goal as Goal
from .tuning import Integer as Integer
from .tuning import Maximize as Maximize
from .tuning import Minimize as Minimize
from .tuning import Real as Real
from .tuning import Tuner as Tuner
