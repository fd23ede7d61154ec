"""Why a model answers as it does. It only asks for predictions, so it serves exports too."""
