# What the assistant says in Mandarin, in Jinja. Any key under `responses` can be replaced in a file of templates.
yes_word: 是

responses:
  # `words` are those that were not understood, and `choices` are the targets that may have been meant.
  refusals:
    out_of_scope: 抱歉，这个我还不会。
    negated: 好的，不执行。
    unexplained: 抱歉，我没听明白，请换个说法。
    unknown_name: '{{ place if words not in place }}没有找到{{ words or "这个设备" }}。'
    bad_value: 这个数值不行，请换一个再说一次。
    too_long: 这句话太长了，请分开说。
    in_turn: 这几件事有先后，请分开说。
    ambiguous_name: 有好几个{{ thing or "设备" }}，我分不清，请给它们取不同的名字。
    needs_context: 请说出是哪个设备，要做什么。
    which_room: 哪个房间{{ "的" ~ thing if thing }}？
    which_one: 是{{ choices[:3] | join("，还是") }}？
    confirm: '{{ "没有找到" ~ words ~ "，" if words }}是要{{ actions | join("，再") }}吗？'
    no_device: '{{ place }}没有找到{{ thing or "这样的设备" }}。'
    no_home: 还没有连上 Home Assistant，请稍后再试。
    busy: 现在太忙了，请稍后再试。

  # The parts of a command, for the refusals and the actions. They have its `slots`, `response` and `domain`.
  phrases:
    place: "{{ slots.floor }}{{ slots.area }}"
    thing: >-
      {{ slots.name or slots.device_class
         or {"light": "灯", "fan": "风扇", "lock": "门锁", "cover": "门窗", "switch": "开关"}.get(domain | string, "") }}
    target: '{{ place }}{{ "的" if place and thing }}{{ "所有的" if thing and not place and not slots.name }}{{ thing }}'
    its: '{{ target ~ "的" if target }}'
    lock: '{{ "门锁" if domain == "lock" or response in ("lock", "lock_all") }}'
    duration: >-
      {{ slots.hours ~ "小时" if slots.hours }}{{ slots.minutes ~ "分钟" if slots.minutes
      }}{{ slots.seconds ~ "秒" if slots.seconds }}
    timer: >-
      {{ slots.area }}{{ slots.start_hours ~ "小时" if slots.start_hours
      }}{{ slots.start_minutes ~ "分钟" if slots.start_minutes
      }}{{ slots.start_seconds ~ "秒" if slots.start_seconds }}{{ slots.name }}计时器

  # What each intent does, as it stands in 是要…吗？
  actions:
    HassTurnOn: '{{ "锁上" if lock else "打开" }}{{ target }}'
    HassTurnOff: '{{ "解锁" if lock else "关闭" }}{{ target }}'
    HassGetState: 查询{{ its }}状态
    HassSetPosition: 把{{ target }}调到百分之{{ slots.position }}
    HassLightSet: >-
      把{{ its }}{% if slots.color %}颜色调成{{ slots.color }}
      {%- elif slots.temperature %}色温调到{{ slots.temperature }}
      {%- else %}亮度调到百分之{{ slots.brightness }}{% endif %}
    HassFanSetSpeed: 把{{ its }}风速调到百分之{{ slots.percentage }}
    HassClimateSetTemperature: 把{{ its }}温度调到{{ slots.temperature }}度
    HassClimateGetTemperature: 查询{{ its }}温度
    HassSetVolume: 把{{ its }}音量调到百分之{{ slots.volume_level }}
    HassSetVolumeRelative: >-
      把{{ its }}音量{% if slots.volume_step is string %}{{ "调高" if slots.volume_step == "up" else "调低" }}
      {%- else %}{{ "调高" if slots.volume_step > 0 else "调低" }}{{ slots.volume_step | abs }}{% endif %}
    HassMediaPause: 暂停{{ its }}播放
    HassMediaUnpause: 继续{{ its }}播放
    HassMediaNext: '{{ "在" ~ target if target }}播放下一首'
    HassMediaPrevious: '{{ "在" ~ target if target }}播放上一首'
    HassMediaPlayerMute: '{{ "把" ~ target if target }}静音'
    HassMediaPlayerUnmute: 取消{{ its }}静音
    HassVacuumStart: 让{{ target or "扫地机" }}开始清扫
    HassVacuumCleanArea: '{{ "让" ~ slots.name if slots.name }}清扫{{ place }}'
    HassVacuumReturnToBase: 让{{ target or "扫地机" }}回去充电
    HassLawnMowerStartMowing: 让{{ target or "割草机" }}开始割草
    HassLawnMowerDock: 让{{ target or "割草机" }}返回基站
    HassStartTimer: >-
      {% if slots.conversation_command %}在{{ duration }}后{{ slots.conversation_command }}
      {%- else %}设置{{ duration }}的{{ timer }}{% endif %}
    HassCancelTimer: 取消{{ timer }}
    HassCancelAllTimers: 取消{{ its }}所有计时器
    HassPauseTimer: 暂停{{ timer }}
    HassUnpauseTimer: 恢复{{ timer }}
    HassIncreaseTimer: 把{{ timer }}延长{{ duration }}
    HassDecreaseTimer: 把{{ timer }}缩短{{ duration }}
    HassTimerStatus: 查询{{ timer }}
    HassShoppingListAddItem: 把{{ slots.item }}加入购物清单
    HassShoppingListCompleteItem: 从购物清单划掉{{ slots.item }}
    HassListAddItem: 把{{ slots.item }}加入{{ slots.name }}
    HassListCompleteItem: 从{{ slots.name }}划掉{{ slots.item }}
    HassListRemoveItem: 从{{ slots.name }}删除{{ slots.item }}
    HassBroadcast: 广播{{ slots.message }}
    HassGetWeather: 查询{{ its }}天气
    HassGetCurrentTime: 查询现在的时间
    HassGetCurrentDate: 查询今天的日期
