language: zh-CN
lists:
  time: {wildcard: true, kind: datetime}
  date: {wildcard: true, kind: date}
  message: {wildcard: true}
intents:
  call:
    data:
      - sentences: ["(打电话给|打给|呼叫){contact}", "给{contact}打[个]电话", "拨打{contact}[的(手机|电话)]"]
  message:
    data:
      - sentences: ["(发短信给|回复){contact}", "给{contact}发[条](消息|短信)", "(告诉{contact}|跟{contact}说){message}"]
  navigate:
    data:
      - sentences: ["(导航到|我要去|带我去){destination}", "{destination}怎么走", "去{destination}堵不堵"]
  alarm:
    data:
      - sentences: ["{time}(叫我起床|提醒我开会)", "定一个{time}的闹钟", "把闹钟改到{time}"]
  cancel_alarm:
    data:
      - sentences: ["取消{time}的闹钟"]
  weather:
    data:
      - sentences: ["{date}(天气怎么样|会下雨吗|要带伞吗)", "查一下{date}的天气", "(外面冷不冷|现在气温多少度)"]
