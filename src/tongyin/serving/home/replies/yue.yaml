# What the assistant says in Cantonese, in Jinja. Any key under `responses` can be replaced in a file of templates.
yes_word: 係

responses:
  # `words` are those that were not understood, and `choices` are the targets that may have been meant.
  refusals:
    out_of_scope: 唔好意思，呢樣我仲未識。
    negated: 好，唔做。
    unexplained: 唔好意思，我聽唔明，請換個講法。
    unknown_name: '{{ place if words not in place }}搵唔到{{ words or "呢個裝置" }}。'
    bad_value: 呢個數值唔得，請換一個再講一次。
    too_long: 句嘢太長喇，請分開講。
    in_turn: 呢幾樣嘢有先後，請分開講。
    ambiguous_name: 有幾個{{ thing or "裝置" }}，我分唔到，請幫佢哋改唔同嘅名。
    needs_context: 請講清楚係邊個裝置，要做啲咩。
    which_room: 邊間房{{ "嘅" ~ thing if thing }}？
    which_one: 係{{ choices[:3] | join("，定係") }}？
    confirm: '{{ "搵唔到" ~ words ~ "，" if words }}係咪要{{ actions | join("，再") }}？'
    no_device: '{{ place }}搵唔到{{ thing or "噉嘅裝置" }}。'
    no_home: 仲未連到 Home Assistant，請遲啲再試。
    busy: 而家太忙，請遲啲再試。

  # The parts of a command, for the refusals and the actions. They have its `slots`, `response` and `domain`.
  phrases:
    place: "{{ slots.floor }}{{ slots.area }}"
    thing: >-
      {{ slots.name or slots.device_class
         or {"light": "燈", "fan": "風扇", "lock": "門鎖", "cover": "門窗", "switch": "開關"}.get(domain | string, "") }}
    target: '{{ place }}{{ "嘅" if place and thing }}{{ "所有" if thing and not place and not slots.name }}{{ thing }}'
    its: '{{ target ~ "嘅" if target }}'
    lock: '{{ "門鎖" if domain == "lock" or response in ("lock", "lock_all") }}'
    duration: >-
      {{ slots.hours ~ "個鐘" if slots.hours }}{{ slots.minutes ~ "分鐘" if slots.minutes
      }}{{ slots.seconds ~ "秒" if slots.seconds }}
    timer: >-
      {{ slots.area }}{{ slots.start_hours ~ "個鐘" if slots.start_hours
      }}{{ slots.start_minutes ~ "分鐘" if slots.start_minutes
      }}{{ slots.start_seconds ~ "秒" if slots.start_seconds }}{{ slots.name }}計時器

  # What each intent does, as it stands in 係咪要…？
  actions:
    HassTurnOn: '{{ "鎖上" if lock else "開" }}{{ target }}'
    HassTurnOff: '{{ "解鎖" if lock else "閂" }}{{ target }}'
    HassGetState: 查{{ its }}狀態
    HassSetPosition: 將{{ target }}校到百分之{{ slots.position }}
    HassLightSet: >-
      將{{ its }}{% if slots.color %}顏色轉做{{ slots.color }}
      {%- elif slots.temperature %}色溫校到{{ slots.temperature }}
      {%- else %}光度校到百分之{{ slots.brightness }}{% endif %}
    HassFanSetSpeed: 將{{ its }}風速校到百分之{{ slots.percentage }}
    HassClimateSetTemperature: 將{{ its }}溫度校到{{ slots.temperature }}度
    HassClimateGetTemperature: 查{{ its }}溫度
    HassSetVolume: 將{{ its }}音量校到百分之{{ slots.volume_level }}
    HassSetVolumeRelative: >-
      將{{ its }}音量{% if slots.volume_step is string %}{{ "校大" if slots.volume_step == "up" else "校細" }}
      {%- else %}{{ "校大" if slots.volume_step > 0 else "校細" }}{{ slots.volume_step | abs }}{% endif %}
    HassMediaPause: 暫停{{ its }}播放
    HassMediaUnpause: 繼續{{ its }}播放
    HassMediaNext: '{{ "喺" ~ target if target }}播下一首'
    HassMediaPrevious: '{{ "喺" ~ target if target }}播上一首'
    HassMediaPlayerMute: '{{ "將" ~ target if target }}靜音'
    HassMediaPlayerUnmute: 取消{{ its }}靜音
    HassVacuumStart: 叫{{ target or "吸塵機" }}開始清掃
    HassVacuumCleanArea: '{{ "叫" ~ slots.name if slots.name }}清掃{{ place }}'
    HassVacuumReturnToBase: 叫{{ target or "吸塵機" }}返去叉電
    HassLawnMowerStartMowing: 叫{{ target or "剪草機" }}開始剪草
    HassLawnMowerDock: 叫{{ target or "剪草機" }}返去基站
    HassStartTimer: >-
      {% if slots.conversation_command %}喺{{ duration }}之後{{ slots.conversation_command }}
      {%- else %}校一個{{ duration }}嘅{{ timer }}{% endif %}
    HassCancelTimer: 取消{{ timer }}
    HassCancelAllTimers: 取消{{ its }}所有計時器
    HassPauseTimer: 暫停{{ timer }}
    HassUnpauseTimer: 恢復{{ timer }}
    HassIncreaseTimer: 將{{ timer }}加{{ duration }}
    HassDecreaseTimer: 將{{ timer }}減{{ duration }}
    HassTimerStatus: 查{{ timer }}
    HassShoppingListAddItem: 將{{ slots.item }}加入購物清單
    HassShoppingListCompleteItem: 喺購物清單剔走{{ slots.item }}
    HassListAddItem: 將{{ slots.item }}加入{{ slots.name }}
    HassListCompleteItem: 喺{{ slots.name }}剔走{{ slots.item }}
    HassListRemoveItem: 喺{{ slots.name }}刪除{{ slots.item }}
    HassBroadcast: 廣播{{ slots.message }}
    HassGetWeather: 查{{ its }}天氣
    HassGetCurrentTime: 查而家幾點
    HassGetCurrentDate: 查今日幾號
