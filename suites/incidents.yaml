# What a bad release upstream does. Raising is a fine answer to these; scoring on in silence is not.
checks:
  incidents:
    audit:
      corruptions:
        - sentinel
        - zero
        - unit_scale
        - frozen
        - stale
        - swapped
        - remapped_level
        - letter_case
        - whitespace
        - mojibake
        - day_month_swap
        - timezone_shift
        - column_renamed
        - columns_reordered
      mechanisms: [mcar, segment, burst]
      fail_on: [silent]
    quick:
      mechanisms: [mcar]
      rates: [10%]
      repeats: 3
