"""Which of the columns with no role are forecasts, and which are the models' own quantiles."""
